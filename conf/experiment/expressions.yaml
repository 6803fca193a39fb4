# The expression paper's Table 1: frontal targets, whose expressions come from MPEG-4 FAPs alone.
title: Frontal expressions
note: >
  The paper's figures are on CMU PIE, which is different data: 1.26 ± 0.36 pixels, or 1.49 ± 0.43 mm.
  On AVOZES, whose faces are larger, it has 2.24 ± 0.52 pixels, or 1.88 ± 0.42 mm.
views: [smile, frontal]
measures: [paper_error, paper_deviation, paper_error_mm, paper_deviation_mm, paper_rmse, paper_failures, nme]
smiling: [smile, ""] # a free pose may be a smile too
methods:
  default_without_faps:
    untrained_views: ${experiment.smiling}
    fit: ["modeller.expressions=[]"]
  default_with_faps:
    untrained_views: ${experiment.smiling}
  default_trained_on_all_views: {}
  paper_without_faps:
    untrained_views: ${experiment.smiling}
    fit: [preset=paper]
    baseline: null
  paper_with_faps:
    untrained_views: ${experiment.smiling}
    fit: [preset=paper, "modeller.expressions=[open_mouth, smile, closed_eyes, raised_brows, viseme_pbm]"]
    baseline: paper_without_faps
