defaults: [sic, _self_]
terms:
  lips: {_target_: my_term.Together, first: 62, second: 66, deviation: 0.002}
