format: 1
title: mIoU of two models on Pascal VOC 2012, from their confusion matrices
source: >-
  the titles of the mIoU charts in each model's miou_out folder, in
  github.com/XIls2/CV_Final_Project
kind: repository
terms: Results of a student project on Pascal VOC's labels. No licence is stated for them.
data:
  voc2012_confusion/deeplabv3plus_confusion_matrix.csv:
    digest: 3391854112184fc79812fd1abf5b42511cc15497b6bd1e3c6b549dfeb52ef8ce
    url: https://raw.githubusercontent.com/XIls2/CV_Final_Project/666acd499ea36e052e593f259ed2551d7f4e60a1/DeepLab%20V3%2B/miou_out/confusion_matrix.csv
  voc2012_confusion/pspnet_confusion_matrix.csv:
    digest: 87ae7f0c2526c74521e4ab7ddac09d91dbaf7d068b3448405251c350c5177136
    url: https://raw.githubusercontent.com/XIls2/CV_Final_Project/666acd499ea36e052e593f259ed2551d7f4e60a1/PSPNet/miou_out/confusion_matrix.csv
matrices:
  models:
    deeplabv3plus: voc2012_confusion/deeplabv3plus_confusion_matrix.csv
    pspnet: voc2012_confusion/pspnet_confusion_matrix.csv
figures:
  deeplabv3plus: {dataset: 76.98%}
  pspnet: {dataset: 81.41%}
