# Every pixel inside the mesh. Levels run from coarse to fine.
coarse: {_target_: facegp.models.samplers.Holistic, octave: 2}
middle: {_target_: facegp.models.samplers.Holistic, octave: 1}
fine: {_target_: facegp.models.samplers.Holistic, octave: 0}
