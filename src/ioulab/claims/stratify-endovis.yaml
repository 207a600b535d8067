format: 1
title: PLD of ten random and ten WDES folds of EndoVis 2018, 12 classes
source: >-
  "Stratify or Die" (Jami et al., arXiv 2509.21056), as quoted by a machine-written digest. The
  paper's own table was not available, and the unit of 1e-5 is inferred. Which images the paper used
  is not known.
kind: paper
weak: >-
  The figures are second-hand, and single splits vary so much that the tolerance is a large part of
  each.
obtain: >-
  Get the 2018 Robotic Scene Segmentation data from the EndoVis challenge. Put its label images in
  folders below endovis2018/labels, and its 12 classes with their colours in the table
  endovis2018/classes.csv.
data:
  endovis2018/labels: {extension: .png}
  endovis2018/classes.csv: {}
split:
  sources: [endovis2018/labels]
  classes: endovis2018/classes.csv
  folds: 10
figures:
  random: {pld: 609e-5}
  wdes: {pld: 208e-5}
tolerance:
  deviations: 2
  reason: >-
    The published figure may be a single run, so it may lie two standard deviations of a single run
    from our mean over ten seeds.
