format: 1
title: Pixel accuracy of a U-Net on 24 frames of CamVid, 32 classes
source: >-
  results/unet_efficientnetb2_bs4/evaluation.csv in github.com/a-milosavljevic/camvid-segmentation.
  It lists 232 frames, of which this copy of the truth has 24.
kind: repository
terms: >-
  CamVid is by Brostow, Fauqueur and Cipolla; the truth and the table of colours are third parties'
  copies, with no stated licence. The predictions' repository is under GPL-3.0.
data:
  camvid_unet_predictions/gt_rgb_camseq01:
    digest: 8b5cde91b195934a64f5efa0a4c7fb9edc2cb71feeb148c8a01b6f93b643a286
    extension: .png
    url: https://github.com/Haitaoshang/Bayesian-Network-for-Semantic-Segmentation/archive/eb2ca06785070b7b26a4641ef98b248388a93993.zip
    inside: Bayesian-Network-for-Semantic-Segmentation-eb2ca06785070b7b26a4641ef98b248388a93993/CamSeq01_Labeled
  camvid_unet_predictions/predictions:
    digest: 9c1205a4ed4e34ed98d6d450ad2b656ccf8862c0f95166acdc3fa93bd6bf0f37
    extension: .png
    url: https://github.com/a-milosavljevic/camvid-segmentation/archive/00e25224403b50a730fd6172b45f1d88a9b57bee.zip
    inside: camvid-segmentation-00e25224403b50a730fd6172b45f1d88a9b57bee/results/unet_efficientnetb2_bs4/predictions
  camvid_unet_predictions/class_dict.csv:
    digest: 228a06d60032bcf7fe01683a7ac03911875268494143029dacc1df8201fbb48b
    url: https://raw.githubusercontent.com/zha-hengfeng/EACNet/e542d5ec02b4669b31a083f05c1b873697185489/dataset/camvid/class_dict.csv
evaluate:
  classes: camvid_unet_predictions/class_dict.csv
  missing: skip
  truth: {path: camvid_unet_predictions/gt_rgb_camseq01, suffix: _L}
  models:
    unet: {path: camvid_unet_predictions/predictions, suffix: _P}
figures:
  unet:
    pixel-accuracy@0016E5_07965: 0.9691623263888889
    pixel-accuracy@0016E5_07967: 0.9705570023148148
    pixel-accuracy@0016E5_07969: 0.9700477430555555
    pixel-accuracy@0016E5_07971: 0.9740465856481482
    pixel-accuracy@0016E5_07985: 0.9478602430555556
    pixel-accuracy@0016E5_07987: 0.9452488425925926
    pixel-accuracy@0016E5_08009: 0.9687919560185185
    pixel-accuracy@0016E5_08011: 0.9646600115740741
    pixel-accuracy@0016E5_08025: 0.9586993634259259
    pixel-accuracy@0016E5_08027: 0.9699291087962963
    pixel-accuracy@0016E5_08029: 0.930697337962963
    pixel-accuracy@0016E5_08031: 0.9277618634259259
    pixel-accuracy@0016E5_08065: 0.9616319444444444
    pixel-accuracy@0016E5_08067: 0.9607986111111111
    pixel-accuracy@0016E5_08069: 0.959955150462963
    pixel-accuracy@0016E5_08071: 0.96046875
    pixel-accuracy@0016E5_08085: 0.9574594907407408
    pixel-accuracy@0016E5_08087: 0.94953125
    pixel-accuracy@0016E5_08109: 0.9673712384259259
    pixel-accuracy@0016E5_08111: 0.9657364004629629
    pixel-accuracy@0016E5_08125: 0.9452864583333334
    pixel-accuracy@0016E5_08127: 0.9690610532407408
    pixel-accuracy@0016E5_08129: 0.9707494212962963
    pixel-accuracy@0016E5_08131: 0.972076099537037
