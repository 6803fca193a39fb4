# Dense linear regression: ridge on all the inputs (equations 4 and 5).
_target_: facegp.regression.linear.DenseLinear
folds: 5
intercept: true  # the paper's equations have none
