_target_: facegp.models.features.Orientations
count: 8
