# The pose paper's section 8: train on one database and annotate another, here in another markup too.
title: Training on another database
note: >
  The paper trains on CMU PIE, which is different data, and gives no means. Most of its errors are 1 to 3
  pixels on Color FERET and Pointing'04, with no failures, and 1.5 to 4 on Multi-PIE, with 19 of 300.
needs_other: true
measures: [paper_rmse, paper_failures, nme]
methods:
  default_own: {}
  default_other: {trained_on: other}
  default_bundled: {trained_on: bundled}
  paper_own: {fit: [preset=paper]}
  paper_other: {trained_on: other, fit: [preset=paper], baseline: paper_own}
