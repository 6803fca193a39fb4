_target_: my_features.SplitGradients
