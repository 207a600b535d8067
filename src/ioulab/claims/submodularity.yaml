format: 1
title: IoU is neither submodular nor supermodular, but the loss of the mispredictions is submodular
source: >-
  Kerdoncuff and Emonet, arXiv 1809.00593, for IoU; Berman et al., CVPR 2018, rest the Lovász losses
  on the second result. Checked here for every image of up to six pixels.
kind: paper
set_functions: {pixels: 6}
figures:
  iou: {submodular: no, supermodular: no}
  misprediction-loss: {submodular: yes}
