format: 1
title: Padilla's worked example of AP on seven images, at IoU 0.3
source: >-
  results/results.txt (all-point) and README.md (11-point) in
  github.com/rafaelpadilla/Object-Detection-Metrics. The README cuts the all-point figure to 24.56%.
kind: example
terms: A teaching example by Rafael Padilla, under the MIT licence.
data:
  padilla_7_images/groundtruths:
    digest: 02587358a84cd593cdaf6c3bab3730f0c07f7bca05fa66160e8aa7173d3aa955
    extension: .txt
    url: https://github.com/rafaelpadilla/Object-Detection-Metrics/archive/dcb285e7dea7e73d9480937d58de0e9bdfc20051.zip
    inside: Object-Detection-Metrics-dcb285e7dea7e73d9480937d58de0e9bdfc20051/groundtruths
  padilla_7_images/detections:
    digest: 9c28f40e2fe1c2b62bf69f641ce274fd22f3557095e84a57cc1eb21864c60e04
    extension: .txt
    url: https://github.com/rafaelpadilla/Object-Detection-Metrics/archive/dcb285e7dea7e73d9480937d58de0e9bdfc20051.zip
    inside: Object-Detection-Metrics-dcb285e7dea7e73d9480937d58de0e9bdfc20051/detections
evaluate:
  task: boxes
  detection: {box_format: xywh, iou_thresholds: 0.3}
  truth: padilla_7_images/groundtruths
  models:
    example: padilla_7_images/detections
figures:
  example: {voc2012-ap30: 24.57%, voc2007-ap30: 26.84%}
