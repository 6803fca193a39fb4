# SIC's approximation with a fixed Jacobian.
defaults: [sic, _self_]
terms:
  texture: {simultaneous: false}
