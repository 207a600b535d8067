format: 1
title: The baseline of Total-Text under IoU and TIoU
source: curved-tiou/readme.md in github.com/Yuliang-Liu/TIoU-metric
kind: example
terms: >-
  Labels by the organisers of Total-Text, under their own terms. The repository states no licence.
data:
  scene_text/totaltext/total-text-gt.zip:
    digest: 0dcb545a07c4c0cc187e4e15efdae1ae1c60f79110bc3bffe4715d394f4dcc8e
    extension: .txt
    url: https://raw.githubusercontent.com/Yuliang-Liu/TIoU-metric/1da136386e2d25943d90182345def587fc5a1762/curved-tiou/total-text-gt.zip
  scene_text/totaltext/total-text_baseline.zip:
    digest: 36bf7fb276a5558c928e8e0f593ac51039fe24ee88faf8a4b75660c4d45d253b
    extension: .txt
    url: https://raw.githubusercontent.com/Yuliang-Liu/TIoU-metric/1da136386e2d25943d90182345def587fc5a1762/curved-tiou/total-text_baseline.zip
evaluate:
  task: polygons
  truth: scene_text/totaltext/total-text-gt.zip
  models:
    baseline: scene_text/totaltext/total-text_baseline.zip
figures:
  baseline:
    icdar-recall: 0.7014
    icdar-precision: 0.8038
    icdar-f1: 0.7492
    tiou-recall: 0.479
    tiou-precision: 0.619
    tiou-f1: 0.540 # rounded to three decimals, and printed as 0.54
