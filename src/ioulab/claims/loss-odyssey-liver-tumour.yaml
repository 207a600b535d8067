format: 1
title: Dice of nnU-Net with four losses on 87 CT scans of liver tumours
source: >-
  column Liver Tumor-DSC of the results of Ma et al., "Loss odyssey in medical image segmentation",
  MedIA 2021, as given in test/README.md of github.com/JunMa11/SegLossOdyssey. The convention is
  inferred from the figures.
kind: paper
terms: >-
  Labels from LiTS and the Medical Segmentation Decathlon, under their own terms. Predictions by Ma
  et al., from a third party's copy under CC0.
obtain: >-
  The pinned files are cropped NIfTI conversions of the pickles in datasets/Task001_LiverTumor of
  github.com/modaresimr/evalseg, and have no address. The authors' own predictions are at
  zenodo.org/record/4624843. Put each case's truth in loss_odyssey_liver_tumour/gt, and its
  predictions, named alike, in pred/CE, pred/Dice, pred/Iou and pred/Lovasz beside it. Your copy
  will have other digests, so its figures are shown but cannot pass.
data:
  loss_odyssey_liver_tumour/gt:
    digest: 7e0672811bdf18b2f81533c2f1a48bd9ab6614a67c1c321d218bf4e15fc8e46d
    extension: .nii.gz
  loss_odyssey_liver_tumour/pred/CE:
    digest: 415e34c98e50165bc37d8f13bdab71a49336c3a99cc804d9d4829e1d44ece62e
    extension: .nii.gz
  loss_odyssey_liver_tumour/pred/Dice:
    digest: 99fe6c9313eefdb3f30de836d6d9708a1f5374710317183c1f86820dac6c1b45
    extension: .nii.gz
  loss_odyssey_liver_tumour/pred/Iou:
    digest: c8f95d48ae3a7ab2f4477bcab852526a1232617e210d8941dc935eabe8780f2c
    extension: .nii.gz
  loss_odyssey_liver_tumour/pred/Lovasz:
    digest: 15473229f40f42394b96dbc4861e7355f537b58455085f3420ea4f8b31e6293c
    extension: .nii.gz
evaluate:
  classes: 2
  truth: loss_odyssey_liver_tumour/gt
  models:
    CE: loss_odyssey_liver_tumour/pred/CE
    Dice: loss_odyssey_liver_tumour/pred/Dice
    Iou: loss_odyssey_liver_tumour/pred/Iou
    Lovasz: loss_odyssey_liver_tumour/pred/Lovasz
figures:
  CE: {dice-empty-1: 0.5641}
  Dice: {dice-empty-1: 0.6187}
  Iou: {dice-empty-1: 0.6079}
  Lovasz: {dice-empty-1: 0.6083}
