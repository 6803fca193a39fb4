_target_: my_regressor.SharedSlope
