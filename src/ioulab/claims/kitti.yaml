format: 1
title: Pascal VOC AP of three detectors on KITTI, with classes merged to person and vehicle
source: mAP/README.md in github.com/4rshdeep/detection_hardware_characterization
kind: repository
terms: >-
  Labels from KITTI (Geiger et al.), CC BY-NC-SA 3.0. The repository, whose authors merged the
  classes and ran the detectors, states no licence.
data:
  kitti_boxes/ground-truth.tar.gz:
    digest: 14ef0abc06860bf91bea66597d69f28cff05fe6170f0adf7bf60b06637094b4e
    extension: .txt
    url: https://github.com/4rshdeep/detection_hardware_characterization/archive/735e9a76cb57409962af9819f44fe8ae1b932657.zip
    inside: detection_hardware_characterization-735e9a76cb57409962af9819f44fe8ae1b932657/mAP/ground-truth
  kitti_boxes/predicted-caffe-ssd-mobilenet.tar.gz:
    digest: e03696974d4a7868aa6fbbcfe1708b97757e787493a83099efd9914f06368bdc
    extension: .txt
    url: https://github.com/4rshdeep/detection_hardware_characterization/archive/735e9a76cb57409962af9819f44fe8ae1b932657.zip
    inside: detection_hardware_characterization-735e9a76cb57409962af9819f44fe8ae1b932657/mAP/predicted-caffe-ssd-mobilenet
  kitti_boxes/predicted-tf-ssd-mobilenet.tar.gz:
    digest: a52aaea8c101b7736f04b948cd6e91dd24bc3b6918f6775cee7419bf483a366e
    extension: .txt
    url: https://github.com/4rshdeep/detection_hardware_characterization/archive/735e9a76cb57409962af9819f44fe8ae1b932657.zip
    inside: detection_hardware_characterization-735e9a76cb57409962af9819f44fe8ae1b932657/mAP/predicted-tf-ssd-mobilenet
  kitti_boxes/predicted-yolov2-ncsdk.tar.gz:
    digest: 1281369417c1b1e8c3f07223e1d9ed04f050875b4bb7e70425f28a664aca1c15
    extension: .txt
    url: https://github.com/4rshdeep/detection_hardware_characterization/archive/735e9a76cb57409962af9819f44fe8ae1b932657.zip
    inside: detection_hardware_characterization-735e9a76cb57409962af9819f44fe8ae1b932657/mAP/predicted-yolov2-ncsdk
evaluate:
  task: boxes
  detection: {box_format: xyxy}
  truth: kitti_boxes/ground-truth.tar.gz
  models:
    caffe-ssd-mobilenet: kitti_boxes/predicted-caffe-ssd-mobilenet.tar.gz
    tf-ssd-mobilenet: kitti_boxes/predicted-tf-ssd-mobilenet.tar.gz
    yolov2-ncsdk: kitti_boxes/predicted-yolov2-ncsdk.tar.gz
figures:
  caffe-ssd-mobilenet: {voc2012-ap: 12.10%, voc2012-ap/person: 1.64%, voc2012-ap/vehicle: 22.56%}
  tf-ssd-mobilenet: {voc2012-ap: 14.34%, voc2012-ap/person: 1.75%, voc2012-ap/vehicle: 26.92%}
  yolov2-ncsdk: {voc2012-ap: 4.81%, voc2012-ap/person: 2.41%, voc2012-ap/vehicle: 7.22%}
