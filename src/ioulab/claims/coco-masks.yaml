format: 1
title: COCO's twelve figures for the demonstration masks on 100 images of val2014
source: results/val2014_fake_eval_res.txt, block type=segm, in github.com/cocodataset/cocoapi
kind: example
terms: >-
  Annotations by the COCO Consortium, CC BY 4.0. The results are cocoapi's made-up examples, under
  its BSD licence.
data:
  coco_val2014_100/instances_val2014_100.json:
    digest: 0b82aff564f8c3774595d5457d12dbcf92da59b6482d2bd973520910703762bd
    url: https://raw.githubusercontent.com/MiXaiLL76/faster_coco_eval/33ab6097d7983940e67591d20af1b4e9f48c4a93/tests/dataset/cocoapi/instances_val2014_100.json
  coco_val2014_100/instances_val2014_fakesegm100_results.json:
    digest: 53e131551ea6f84c6fbd7273c603cc52e6dee4eb8f42d3fcf556053c356fb91b
    url: https://raw.githubusercontent.com/cocodataset/cocoapi/8c9bcc3cf640524c4c20a9c40e89cb6a2f2fa0e9/results/instances_val2014_fakesegm100_results.json
evaluate:
  task: instances
  truth: coco_val2014_100/instances_val2014_100.json
  models:
    demo: coco_val2014_100/instances_val2014_fakesegm100_results.json
figures:
  demo:
    coco-ap: 0.320
    coco-ap50: 0.562
    coco-ap75: 0.299
    coco-ap-small: 0.387
    coco-ap-medium: 0.310
    coco-ap-large: 0.327
    coco-ar1: 0.268
    coco-ar10: 0.415
    coco-ar100: 0.417
    coco-ar-small: 0.469
    coco-ar-medium: 0.377
    coco-ar-large: 0.381
