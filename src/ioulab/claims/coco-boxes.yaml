format: 1
title: COCO's twelve figures for the demonstration boxes on 100 images of val2014
source: results/val2014_fake_eval_res.txt, block type=bbox, in github.com/cocodataset/cocoapi
kind: example
terms: >-
  Annotations by the COCO Consortium, CC BY 4.0. The results are cocoapi's made-up examples, under
  its BSD licence.
data:
  coco_val2014_100/instances_val2014_100.json:
    digest: 0b82aff564f8c3774595d5457d12dbcf92da59b6482d2bd973520910703762bd
    url: https://raw.githubusercontent.com/MiXaiLL76/faster_coco_eval/33ab6097d7983940e67591d20af1b4e9f48c4a93/tests/dataset/cocoapi/instances_val2014_100.json
  coco_val2014_100/instances_val2014_fakebbox100_results.json:
    digest: b4a7f9c8ab0eac60e3bf9b23052d20c7bf38d8c49c65a254e238989c84e15173
    url: https://raw.githubusercontent.com/cocodataset/cocoapi/8c9bcc3cf640524c4c20a9c40e89cb6a2f2fa0e9/results/instances_val2014_fakebbox100_results.json
evaluate:
  task: boxes
  truth: coco_val2014_100/instances_val2014_100.json
  models:
    demo: coco_val2014_100/instances_val2014_fakebbox100_results.json
figures:
  demo:
    coco-ap: 0.505
    coco-ap50: 0.697
    coco-ap75: 0.573
    coco-ap-small: 0.586
    coco-ap-medium: 0.519
    coco-ap-large: 0.501
    coco-ar1: 0.387
    coco-ar10: 0.594
    coco-ar100: 0.595
    coco-ar-small: 0.640
    coco-ar-medium: 0.566
    coco-ar-large: 0.564
