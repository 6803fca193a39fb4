# A grid around each landmark. Levels run from coarse to fine; radii are in eye distances.
coarse: {_target_: facegp.models.samplers.Parts, octave: 3, side: 3, radius: 0.2}
middle: {_target_: facegp.models.samplers.Parts, octave: 2, side: 3, radius: 0.14}
fine: {_target_: facegp.models.samplers.Parts, octave: 1, side: 4, radius: 0.08}
