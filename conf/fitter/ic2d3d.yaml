# @package _global_
# The 2D+3D inverse compositional fitter, on a 3D model reconstructed from the person's views.
defaults: [project_out@fitter, _self_]
fitter:
  terms:
    projection: {_target_: facegp.fitting.terms.Projection3D, weight: 0.25}
modeller:
  own_3d: true
