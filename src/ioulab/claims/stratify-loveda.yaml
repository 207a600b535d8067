format: 1
title: PLD of ten random and ten WDES folds of LoveDA, 8 classes
source: >-
  "Stratify or Die" (Jami et al., arXiv 2509.21056), as quoted by a machine-written digest. The
  paper's own table was not available, and the unit of 1e-5 is inferred. Which images the paper used
  is not known.
kind: paper
weak: >-
  The figures are second-hand, and single splits vary so much that the tolerance is a large part of
  each.
obtain: >-
  Get LoveDA from its authors, and put the labelled masks, with values 0 to 7, in loveda/masks or in
  folders below it.
data:
  loveda/masks: {extension: .png}
split:
  sources: [loveda/masks]
  classes: 8
  folds: 10
figures:
  random: {pld: 1110e-5}
  wdes: {pld: 377e-5}
tolerance:
  deviations: 2
  reason: >-
    The published figure may be a single run, so it may lie two standard deviations of a single run
    from our mean over ten seeds.
