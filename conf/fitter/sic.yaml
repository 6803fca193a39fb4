# Simultaneous inverse compositional fitting. `steps` and `keep` run from the coarsest level to the finest.
_target_: facegp.fitting.fitter.Fitter
terms:
  texture: {_target_: facegp.fitting.terms.Texture, simultaneous: true, weight: 0.06, robust: true, boldness: 1.3}
  shape_prior: {_target_: facegp.fitting.terms.ShapePrior, weight: 1.0}
search:
  _target_: facegp.fitting.search.Search
  views: 3
  steps: [2, 1, 2]
  keep: [2, 2, 2]
  shifts: [0.0]
  scales: [1.0]
  rolls: [0.0]
retry:
  _target_: facegp.fitting.search.Search
  views: 4
  steps: [4, 4, 4]
  keep: [4, 2, 2]
  shifts: [-0.08, 0.08]
  scales: [0.9, 1.1]
  rolls: [0.0]
follow:
  _target_: facegp.fitting.search.Search
  views: 1
  steps: [0, 1, 2]
  keep: [1, 1, 1]
leap:
  _target_: facegp.fitting.search.Search
  views: 1
  steps: [0, 3, 3]
  keep: [1, 1, 1]
flow: # null fits every frame of a video
  _target_: facegp.fitting.flow.Flow
  tolerance: 0.1
  freedom: 0.007
  reach: 0.02
locator: ${locator}
inspector:
  _target_: facegp.fitting.locator.Inspector
  detector: {_target_: facegp.io.saved.load_detector}
  trust: .inf
judge:
  _target_: facegp.fitting.judge.Judge
  temperature: 0.3
  freedom: 0.01
  least_confidence: 0.8
  least_likeness: 0.0
sure_likeness: 0.12
