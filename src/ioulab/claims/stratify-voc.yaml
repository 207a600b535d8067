format: 1
title: PLD of ten random and ten WDES folds of Pascal VOC 2012
source: >-
  "Stratify or Die" (Jami et al., arXiv 2509.21056), as quoted by a machine-written digest. The
  paper's own table was not available, and the unit of 1e-5 is inferred.
kind: paper
weak: >-
  The figures are second-hand, and single splits vary so much that the tolerance is a large part of
  each.
terms: >-
  Labels from Pascal VOC, whose authors define no clear licence; class areas computed by Dataset
  Ninja.
data:
  voc2012_class_counts/counts.csv:
    digest: 751e0e6214c7f081e81c96dd2b6c42fac78156f026a13d18ea3b466455a613e0
    url: https://raw.githubusercontent.com/dataset-ninja/pascal-voc-2012/74256d85f6eb3459afa057540088e4c1882613c5/stats/classes_per_image.json
    convert: dataset-ninja
split: {sources: [voc2012_class_counts/counts.csv], folds: 10}
figures:
  random: {pld: 955e-5}
  wdes: {pld: 456e-5}
tolerance:
  deviations: 2
  reason: >-
    The published figure may be a single run, so it may lie two standard deviations of a single run
    from our mean over ten seeds.
