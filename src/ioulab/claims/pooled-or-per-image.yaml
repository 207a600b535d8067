format: 1
title: Two worked examples in which pooled IoU and per-image IoU differ
source: >-
  a public question-and-answer thread of May 2018 on how to calculate average intersection over
  union. The first example is the question's, which gives the pooled figure as 5/13.
kind: example
overlaps:
  alike-sizes: [[2, 7], [3, 6]]
  unlike-sizes: [[20, 21], [20, 200]]
figures:
  alike-sizes: {foreground-per-image: 0.3929, foreground-dataset: 0.3846}
  unlike-sizes: {foreground-per-image: 0.526, foreground-dataset: 0.181}
