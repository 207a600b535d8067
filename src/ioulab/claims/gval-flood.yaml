format: 1
title: GVAL's tutorial, a candidate flood map against a benchmark map on another grid
source: >-
  the table of metrics in notebooks/Tutorial.ipynb of github.com/NOAA-OWP/gval. Its critical success
  index is the foreground's IoU.
kind: example
terms: >-
  Maps from NOAA's Office of Water Prediction, in a repository under Apache-2.0. Their own terms are
  not stated.
data:
  gval_flood/benchmark_map_two_class_categorical.tif:
    digest: 87a4498864e0563305912020a3723e174a778cd0687bcdc1340ff162823dd264
    url: https://raw.githubusercontent.com/NOAA-OWP/gval/fc3576221dffd31b3106982d9d56b03a2dd9abf1/notebooks/benchmark_map_two_class_categorical.tif
  gval_flood/candidate_map_two_class_categorical.tif:
    digest: 2ceff768556e64cf4ca8d01b69d2032da6220f9570a190e81a2725eae0aace60
    url: https://raw.githubusercontent.com/NOAA-OWP/gval/fc3576221dffd31b3106982d9d56b03a2dd9abf1/notebooks/candidate_map_two_class_categorical.tif
evaluate:
  binary: true
  align: truth
  prediction_map: {1: 0}
  truth: gval_flood/benchmark_map_two_class_categorical.tif
  models:
    candidate: gval_flood/candidate_map_two_class_categorical.tif
figures:
  candidate:
    foreground-dataset: 0.682336
    foreground-dice: 0.811177
    pixel-accuracy: 0.917577
    mean-accuracy: 0.873727
tolerance:
  absolute: 0.000002
  reason: >-
    After reprojection each of the four counts is within 3 pixels of the tutorial's, of 14 million.
    Another version of GDAL is the likely cause.
