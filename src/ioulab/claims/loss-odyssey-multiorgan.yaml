format: 1
title: Dice of nnU-Net with four losses on 18 CT scans of eight organs
source: >-
  column Multi-organ-DSC of the results of Ma et al., "Loss odyssey in medical image segmentation",
  MedIA 2021, as given in test/README.md of github.com/JunMa11/SegLossOdyssey. The convention is
  inferred from the figures.
kind: paper
terms: >-
  Labels from zenodo.org/record/1169361, under their own terms. Predictions by Ma et al., from a
  third party's copy under CC0.
obtain: >-
  The pinned files are cropped NIfTI conversions of the pickles in datasets/Task003_Multiorgan of
  github.com/modaresimr/evalseg, and have no address. The authors' own predictions are at
  zenodo.org/record/4624843. Put each case's truth in loss_odyssey_multiorgan/gt, and its
  predictions, named alike, in pred/CE, pred/Dice, pred/Iou and pred/Lovasz beside it. Your copy
  will have other digests, so its figures are shown but cannot pass.
data:
  loss_odyssey_multiorgan/gt:
    digest: b8767d50ad26842861c7b027ca1c1dc8e7390c3f0a472ab893809acf5a602de9
    extension: .nii.gz
  loss_odyssey_multiorgan/pred/CE:
    digest: 6c9084c86a04ce02257f0cd091cd2a8f2c8e9e1e4b6f6207cb9ee70bd87f5e23
    extension: .nii.gz
  loss_odyssey_multiorgan/pred/Dice:
    digest: e0f701ecf812aae43195a0cb6d94626c263dac609bd218ddd2f53dafd3e0e738
    extension: .nii.gz
  loss_odyssey_multiorgan/pred/Iou:
    digest: ee4389f4be6c658e7bfa403543d7c6cce80f779a8aedf116c40f31a64d6bb6cb
    extension: .nii.gz
  loss_odyssey_multiorgan/pred/Lovasz:
    digest: 278740140fc176e8c83bf3fb98bfab3b3800404d47e90d40d3e51ba3d37f25ba
    extension: .nii.gz
evaluate:
  classes: 9
  truth: loss_odyssey_multiorgan/gt
  models:
    CE: loss_odyssey_multiorgan/pred/CE
    Dice: loss_odyssey_multiorgan/pred/Dice
    Iou: loss_odyssey_multiorgan/pred/Iou
    Lovasz: loss_odyssey_multiorgan/pred/Lovasz
figures:
  CE: {dice-per-case-in-truth: 0.8483}
  Dice: {dice-per-case-in-truth: 0.8449}
  Iou: {dice-per-case-in-truth: 0.8439}
  Lovasz: {dice-per-case-in-truth: 0.6568}
