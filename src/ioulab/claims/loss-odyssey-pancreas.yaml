format: 1
title: Dice of nnU-Net with four losses on 73 CT scans of the pancreas
source: >-
  column Pancreas-DSC of the results of Ma et al., "Loss odyssey in medical image segmentation",
  MedIA 2021, as given in test/README.md of github.com/JunMa11/SegLossOdyssey. The convention is
  inferred from the figures.
kind: paper
terms: >-
  Labels from NIH Pancreas-CT and the Medical Segmentation Decathlon, under their own terms.
  Predictions by Ma et al., from a third party's copy under CC0.
obtain: >-
  The pinned files are cropped NIfTI conversions of the pickles in datasets/Task002_Pancreas of
  github.com/modaresimr/evalseg, and have no address. The authors' own predictions are at
  zenodo.org/record/4624843. Put each case's truth in loss_odyssey_pancreas/gt, and its predictions,
  named alike, in pred/CE, pred/Dice, pred/Iou and pred/Lovasz beside it. Your copy will have other
  digests, so its figures are shown but cannot pass.
data:
  loss_odyssey_pancreas/gt:
    digest: 07034b7c8e751722e7cda901c2f3c04b7da9e2e647d3adda849b3453d6389f32
    extension: .nii.gz
  loss_odyssey_pancreas/pred/CE:
    digest: abaf5204be806be19abd4f42f4e57fa2d7e1ecd7f9c4b5762ec9e3116df0f693
    extension: .nii.gz
  loss_odyssey_pancreas/pred/Dice:
    digest: 110cf6d058c82934ab7d252b0d1605d656683eb7960f2240726d9bf590ce8436
    extension: .nii.gz
  loss_odyssey_pancreas/pred/Iou:
    digest: 1975bdd105a1f5a0eed1475dd11801f263963ea3cd5884dd3e9562e5b9e0ba3d
    extension: .nii.gz
  loss_odyssey_pancreas/pred/Lovasz:
    digest: b4c7a833446c9cff0522f7f39917fac7ee186b37f62253ca603563f838145e5b
    extension: .nii.gz
evaluate:
  classes: 2
  truth: loss_odyssey_pancreas/gt
  models:
    CE: loss_odyssey_pancreas/pred/CE
    Dice: loss_odyssey_pancreas/pred/Dice
    Iou: loss_odyssey_pancreas/pred/Iou
    Lovasz: loss_odyssey_pancreas/pred/Lovasz
figures:
  CE: {dice-per-case: 0.8221}
  Dice: {dice-per-case: 0.8362}
  Iou: {dice-per-case: 0.8353}
  Lovasz: {dice-per-case: 0.8309}
