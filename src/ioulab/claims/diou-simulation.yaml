format: 1
title: The total error of 1,715,000 box regressions under the DIoU authors' update rule
source: the plot of error curves in github.com/Zzh-tju/DIoU, for Zheng et al., AAAI 2020
kind: paper
box_regression: {centres: 5000}
figures:
  iou: {step-20: 6.24e6, step-50: 6.03e6, step-200: 5.91e6}
  giou: {step-20: 4.37e6, step-50: 3.35e6, step-200: 1.51e6}
  diou: {step-20: 2.32e6, step-50: 0.53e6, step-200: 0.00e6}
  ciou: {step-20: 1.77e6, step-50: 0.43e6, step-200: 0.00e6}
tolerance:
  absolute: 20000
  deviations: 2
  reason: >-
    The figures are read off a plot, to within 0.02e6, and come from one random draw of the centres,
    for which two standard deviations are allowed.
