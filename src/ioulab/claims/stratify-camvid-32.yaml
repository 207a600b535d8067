format: 1
title: PLD of ten random and ten WDES folds of CamVid, 32 classes
source: >-
  "Stratify or Die" (Jami et al., arXiv 2509.21056), as quoted by a machine-written digest. The
  paper's own table was not available, and the unit of 1e-5 is inferred. Which images the paper used
  is not known.
kind: paper
weak: >-
  The figures are second-hand, and single splits vary so much that the tolerance is a large part of
  each.
obtain: >-
  Get CamVid's 701 colour label images from the University of Cambridge. Put them in
  camvid32/labels, and the 32 classes with their colours in the table camvid32/class_dict.csv.
data:
  camvid32/labels: {extension: .png}
  camvid32/class_dict.csv: {}
split:
  sources: [camvid32/labels]
  classes: camvid32/class_dict.csv
  folds: 10
figures:
  random: {pld: 63.4e-5}
  wdes: {pld: 36.7e-5}
tolerance:
  deviations: 2
  reason: >-
    The published figure may be a single run, so it may lie two standard deviations of a single run
    from our mean over ten seeds.
