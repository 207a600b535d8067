format: 1
title: Building footprints of SpaceNet 2 in two cities, on six sample chips
source: >-
  solaris/data/SN2_test_results.csv in github.com/CosmiQ/solaris, the expected output of the
  official scorer's test
kind: example
terms: Labels by SpaceNet, CC BY-SA 4.0, in a repository under Apache-2.0.
data:
  spacenet2_sample/SN2_sample_truth.csv:
    digest: bfe2fb7141eb53cf63e3936843f4e5062b4c1461103bc1678e0ad033422ede4a
    url: https://raw.githubusercontent.com/CosmiQ/solaris/5315390942e05e919555088361bd3df42d4f5a18/solaris/data/SN2_sample_truth.csv
  spacenet2_sample/SN2_sample_preds.csv:
    digest: a92a09e1234443355f458694c58b700338547611da67bcee3f1db99ce4a6aebf
    url: https://raw.githubusercontent.com/CosmiQ/solaris/5315390942e05e919555088361bd3df42d4f5a18/solaris/data/SN2_sample_preds.csv
evaluate:
  task: polygons
  group: ^(.+)_img
  truth: spacenet2_sample/SN2_sample_truth.csv
  models:
    sample: spacenet2_sample/SN2_sample_preds.csv
figures:
  sample:
    spacenet-precision@AOI_2_Vegas: 0.9459459459459459
    spacenet-recall@AOI_2_Vegas: 0.8333333333333334
    spacenet-f1@AOI_2_Vegas: 0.8860759493670887
    spacenet-precision@AOI_5_Khartoum: 0.48598130841121495
    spacenet-recall@AOI_5_Khartoum: 0.4094488188976378
    spacenet-f1@AOI_5_Khartoum: 0.4444444444444444
