# The pose paper's Table 1 and Fig. 7. Its five regressors work in its own normalised frame.
title: Reconstruction error
note: >
  The paper's figures are on CMU PIE, which is different data. Its Table 1 leaves nothing out, so they
  compare with the scaled RMSE of all points.
method: facegp.workflows.experiments.reconstruction.Reconstruction
not_views: [frontal, ""] # a regressor predicts a named pose
measures: [paper_rmse, paper_failures, paper_rmse_all]
methods:
  default: {}
  mean_displacement:
    train: ["~regressor", "+regressor={_target_: facegp.workflows.experiments.ablations.MeanDisplacement}"]
  dlr: {train: [regressor=dlr, frame=paper], published: {CMU PIE: 3.9202}}
  dnlr: {train: [regressor=dnlr, frame=paper], published: {CMU PIE: 3.8712}}
  slr: {train: [regressor=slr, frame=paper], published: {CMU PIE: 3.4031}}
  fslr: {train: [regressor=fslr, frame=paper], published: {CMU PIE: 4.0073}}
  fsnlr: {train: [regressor=fsnlr, frame=paper], published: {CMU PIE: 2.8921}}
