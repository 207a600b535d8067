format: 1
title: Binary Dice of panoptica's semantic example, a spine scan
source: panoptica/example_spine_semantic.ipynb in github.com/BrainLesion/tutorials
kind: example
terms: >-
  Shipped by panoptica's authors in a repository under Apache-2.0. The scan's own terms are not
  stated.
data:
  spine_nifti/semantic/ref.nii.gz:
    digest: a2dce36a244955b2388d8824393e34935a975f67255ed3d4ecd16cfd620920af
    url: https://raw.githubusercontent.com/BrainLesion/tutorials/a2d3fffe821e0dfd3bb62520985239324eaeda9a/panoptica/spine_seg/semantic/ref.nii.gz
  spine_nifti/semantic/pred.nii.gz:
    digest: b2db47d5c4a47e8252607b5484bf53f79a35e1224aa087864179bb4d3635da37
    url: https://raw.githubusercontent.com/BrainLesion/tutorials/a2d3fffe821e0dfd3bb62520985239324eaeda9a/panoptica/spine_seg/semantic/pred.nii.gz
evaluate:
  binary: true
  truth: spine_nifti/semantic/ref.nii.gz
  models:
    example: spine_nifti/semantic/pred.nii.gz
figures:
  example: {foreground-dice: 0.9731641527805414}
