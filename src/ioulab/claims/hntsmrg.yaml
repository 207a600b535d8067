format: 1
title: Aggregated and mean Dice of the HNTS-MRG 2024 challenge's example, 15 MRI scans
source: >-
  Evaluation_example/DSCagg_calculation.ipynb in github.com/kwahid/HNTSMRG_2024. Each prediction is
  the patient's earlier mask, not a model's.
kind: example
terms: >-
  Masks by the challenge's organisers, in a repository under the MIT licence. They are part of
  zenodo.org/records/11199559, which has its own terms.
data:
  hntsmrg_dscagg/groundtruth_masks:
    digest: 10798dbc8a43ec03a087ff06a53b4850e77df10b159ed549daf9015c73bdb7e6
    extension: .nii.gz
    url: https://github.com/kwahid/HNTSMRG_2024/archive/baaea528dc3f784fe199b4ac7a89e7ea021128fe.zip
    inside: HNTSMRG_2024-baaea528dc3f784fe199b4ac7a89e7ea021128fe/Evaluation_example/groundtruth_masks
  hntsmrg_dscagg/prediction_masks:
    digest: edf881c35741b16f2289600e86721920317f82b4241bcb86dee808ba51bfc4ca
    extension: .nii.gz
    url: https://github.com/kwahid/HNTSMRG_2024/archive/baaea528dc3f784fe199b4ac7a89e7ea021128fe.zip
    inside: HNTSMRG_2024-baaea528dc3f784fe199b4ac7a89e7ea021128fe/Evaluation_example/prediction_masks
evaluate:
  classes: [background, GTVp, GTVn]
  truth: {path: hntsmrg_dscagg/groundtruth_masks, suffix: _midRT_mask}
  models:
    example: {path: hntsmrg_dscagg/prediction_masks, suffix: _preRT_mask_registered}
figures:
  example:
    dice-by-volume/GTVp: 0.2251672584272026
    dice-by-volume/GTVn: 0.7249491946997102
    dice-empty-0/GTVp: 0.2247082341264615
    dice-empty-0/GTVn: 0.5701023544115448
    dice-per-class-in-truth/GTVp: 0.30642031926335656
    dice-per-class-in-truth/GTVn: 0.6578104089363979
tolerance:
  absolute: 0.0000000001
  reason: >-
    The notebook takes a voxel's size from the header's pixdim, and ioulab from its affine. Both are
    single precision, and the difference reaches the eleventh decimal of a pooled Dice.
