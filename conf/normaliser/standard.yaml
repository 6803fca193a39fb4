_target_: facegp.models.features.Standardise
