format: 1
title: The example detections of CTW1500 under IoU and TIoU
source: curved-tiou/readme.md in github.com/Yuliang-Liu/TIoU-metric
kind: example
terms: >-
  Labels by the organisers of SCUT-CTW1500, under their own terms. The repository states no licence.
data:
  scene_text/ctw1500/ctw1500-gt.zip:
    digest: c08a7e94521e9570712c630ed0e2a8434ec0fa6d63edc583ed96a90edf7f516e
    extension: .txt
    url: https://raw.githubusercontent.com/Yuliang-Liu/TIoU-metric/1da136386e2d25943d90182345def587fc5a1762/curved-tiou/ctw1500-gt.zip
  scene_text/ctw1500/det_ctw1500.zip:
    digest: 88fd1da17cf3d92f5c49b8e57624abf44a64afe719a2dc023aa0ee5cfb8528ca
    extension: .txt
    url: https://raw.githubusercontent.com/Yuliang-Liu/TIoU-metric/1da136386e2d25943d90182345def587fc5a1762/curved-tiou/det_ctw1500.zip
evaluate:
  task: polygons
  truth: scene_text/ctw1500/ctw1500-gt.zip
  models:
    example: scene_text/ctw1500/det_ctw1500.zip
figures:
  example:
    icdar-recall: 0.8162
    icdar-precision: 0.7497
    icdar-f1: 0.7815
    tiou-recall: 0.520 # rounded to three decimals, and printed as 0.52
    tiou-precision: 0.572
    tiou-f1: 0.545
