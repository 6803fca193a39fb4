# The orientations with a learnt correction, which is zero until `experiment=features` has trained it.
_target_: facegp.models.network.FeatureNetwork
count: 8
width: 24
