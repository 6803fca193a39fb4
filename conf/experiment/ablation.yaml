# The default, less one ingredient at a time.
title: Ablation
measures: [nme, failed]
timed: true
methods:
  default: {}
  no_learnt_appearance: {_target_: facegp.workflows.experiments.ablations.WithoutLooks}
  no_robust_weights: {fit: [fitter.terms.texture.robust=false]}
  no_shape_prior: {fit: [fitter.terms.shape_prior.weight=0]}
  project_out: {fit: [fitter=project_out]}
  one_view: {_target_: facegp.workflows.experiments.ablations.OneView}
  one_view_searched: {fit: [fitter.search.views=1]}
  no_blend: {fit: [fitter.judge.temperature=0]}
  no_expressions: {fit: ["modeller.expressions=[]"]}
  no_retry: {fit: [fitter.retry=null]}
  mean_displacement:
    fit: ["+regressor={_target_: facegp.workflows.experiments.ablations.MeanDisplacement}"]
  ridge: {fit: [regressor=dlr]}
  # Points are attached, and so refined, only where the prior has another markup.
  bundled: {trained_on: bundled}
  bundled_no_refinement: {trained_on: bundled, fit: [fitter.judge.freedom=0], baseline: bundled}
