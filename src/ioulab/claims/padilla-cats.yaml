format: 1
title: Padilla's worked example of AP on twelve cats, at IoU 0.5 and 0.75
source: README.md in github.com/rafaelpadilla/review_object_detection_metrics
kind: example
terms: >-
  MIT licence, with a duty to cite the repository and Padilla et al., Electronics 10(3):279, 2021.
  The boxes are on Pascal VOC images, whose terms are not stated.
data:
  padilla_toy_cats/gts_vocpascal_format:
    digest: 6afa16cf39229a9d2a33b289b575a7e4b5262cb033091a3cc4c27fe16407c26e
    extension: .xml
    url: https://github.com/rafaelpadilla/review_object_detection_metrics/archive/2efe66d2c4b89e4fcc64e490d4caced2096f03aa.zip
    inside: review_object_detection_metrics-2efe66d2c4b89e4fcc64e490d4caced2096f03aa/toyexample/gts_vocpascal_format
  padilla_toy_cats/dets_classname_abs_xyx2y2:
    digest: 10e08f46c2549e8d3f2ab137c96991717aed47199770e88666fe60553a5f037e
    extension: .txt
    url: https://github.com/rafaelpadilla/review_object_detection_metrics/archive/2efe66d2c4b89e4fcc64e490d4caced2096f03aa.zip
    inside: review_object_detection_metrics-2efe66d2c4b89e4fcc64e490d4caced2096f03aa/toyexample/dets_classname_abs_xyx2y2
evaluate:
  task: boxes
  detection: {box_format: xyxy, iou_thresholds: 0.75}
  truth: padilla_toy_cats/gts_vocpascal_format
  models:
    example: padilla_toy_cats/dets_classname_abs_xyx2y2
figures:
  example: {voc2007-ap: 88.64%, voc2012-ap: 89.58%, voc2007-ap75: 49.24%, voc2012-ap75: 50.97%}
