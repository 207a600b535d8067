format: 1
title: PixelLink on ICDAR 2015 under IoU, SIoU and TIoU
source: >-
  the PixelLink row of the table of Liu et al., CVPR 2019, as pictured in Readme_sources/1-4.png of
  github.com/Yuliang-Liu/TIoU-metric
kind: paper
terms: >-
  Labels by the organisers of ICDAR 2015, under their own terms. The repository states no licence.
data:
  scene_text/icdar2015/gt.zip:
    digest: 28d85f662958050e9338ba3e1cecc25666a3740ff7795c44541a4d703831f21f
    extension: .txt
    url: https://raw.githubusercontent.com/Yuliang-Liu/TIoU-metric/1da136386e2d25943d90182345def587fc5a1762/gt.zip
  scene_text/icdar2015/pixellinkch4.zip:
    digest: cbaf9a82005916469831b3160796868375a3eb6a16f3c6795c60a300f87d8767
    extension: .txt
    url: https://raw.githubusercontent.com/Yuliang-Liu/TIoU-metric/1da136386e2d25943d90182345def587fc5a1762/pixellinkch4.zip
evaluate:
  task: polygons
  truth: scene_text/icdar2015/gt.zip
  models:
    pixellink: scene_text/icdar2015/pixellinkch4.zip
figures:
  pixellink:
    icdar-recall: 0.817
    icdar-precision: 0.829
    icdar-f1: 0.823
    siou-recall: 0.616
    siou-precision: 0.626
    siou-f1: 0.621
    tiou-recall: 0.552
    tiou-precision: 0.618
    tiou-f1: 0.583
