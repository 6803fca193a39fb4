# A feature network trained through the unrolled fit, against the fixed features. The same command resumes.
title: Learnt features
measures: [nme, failed]
timed: true
schedule:
  _target_: facegp.training.features.Schedule
  epochs: 6
  steps: 40
  batch: 8
  learning_rate: 0.002
  measured: 240
  relit: 0.5
methods:
  fixed: {}
  learnt: {features: network, schedule: "${experiment.schedule}"}
  fixed_other: {trained_on: other, baseline: null}
  learnt_other: {trained_on: other, features: network, schedule: "${experiment.schedule}", baseline: fixed_other}
