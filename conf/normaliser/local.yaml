_target_: facegp.models.features.LocalNorm
floor: 0.008
