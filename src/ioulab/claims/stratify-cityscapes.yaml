format: 1
title: PLD and LWD of ten random and ten WDES folds of Cityscapes, 34 classes
source: >-
  "Stratify or Die" (Jami et al., arXiv 2509.21056), as quoted by a machine-written digest. The
  paper's own table was not available, and the unit of 1e-5 is inferred. Which images the paper used
  is not known.
kind: paper
weak: >-
  The figures are second-hand, and single splits vary so much that the tolerance is a large part of
  each.
obtain: >-
  Register at cityscapes-dataset.com, and put the train and val folders of gtFine, but not test, in
  cityscapes/gtFine.
data:
  cityscapes/gtFine: {extension: _gtFine_labelIds.png}
split:
  sources: [cityscapes/gtFine]
  suffix: _gtFine_labelIds
  classes: 34
  folds: 10
figures:
  random: {pld: 126e-5, lwd: 304e-5}
  wdes: {pld: 67e-5, lwd: 217e-5}
tolerance:
  deviations: 2
  reason: >-
    The published figure may be a single run, so it may lie two standard deviations of a single run
    from our mean over ten seeds.
