# The pose paper's Table 2 and Fig. 9. Its five methods share the features and search of preset=paper.
title: Annotation error
note: >
  The paper's figures are on CMU PIE, which is different data. The ground-truth models are built from the
  labels that they are scored against.
measures: [paper_rmse, paper_failures, nme]
methods:
  default: {}
  ground_truth_2d:
    _target_: facegp.workflows.experiments.aams.GroundTruthAAM
    fit: [preset=paper]
    published: {CMU PIE: 1.3844}
  ground_truth_3d:
    _target_: facegp.workflows.experiments.aams.GroundTruthAAM
    fit: [preset=paper, fitter=ic2d3d]
    published: {CMU PIE: 1.5069}
  generic_aam:
    _target_: facegp.workflows.experiments.aams.GenericAAM
    fit: [preset=paper]
    keep: 20 # modes of shape and of appearance; SIC's blocks grow with the square of their product
    published: {CMU PIE: 2.9319}
  synthetic_2d: {fit: [preset=paper], published: {CMU PIE: 1.8934}}
  synthetic_3d: {fit: [preset=paper, fitter=ic2d3d], published: {CMU PIE: 2.2828}}
