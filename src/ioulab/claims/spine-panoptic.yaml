format: 1
title: Segmentation quality (SQ) of panoptica's matched instance example, a spine scan
source: >-
  panoptica/example_spine_matched_instance.ipynb in github.com/BrainLesion/tutorials. Its RQ and PQ
  are left out, since they count three objects below an IoU of 0.5 as found.
kind: example
terms: >-
  Shipped by panoptica's authors in a repository under Apache-2.0. The scan's own terms are not
  stated.
data:
  spine_nifti/matched_instance/ref.nii.gz:
    digest: 22fb871986c3e63ba303220077db01b230b32e6e9e739d346b8429187feeb825
    url: https://raw.githubusercontent.com/BrainLesion/tutorials/a2d3fffe821e0dfd3bb62520985239324eaeda9a/panoptica/spine_seg/matched_instance/ref.nii.gz
  spine_nifti/matched_instance/pred.nii.gz:
    digest: b75e29714776fa55519fad5eb051a79a637ec7cc9bae3d00e26d2c0241caf460
    url: https://raw.githubusercontent.com/BrainLesion/tutorials/a2d3fffe821e0dfd3bb62520985239324eaeda9a/panoptica/spine_seg/matched_instance/pred.nii.gz
evaluate:
  task: panoptic
  truth: spine_nifti/matched_instance/ref.nii.gz
  models:
    example: spine_nifti/matched_instance/pred.nii.gz
figures:
  example: {sq: 0.8328184295330796}
