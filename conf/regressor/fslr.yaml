# Fully sparse linear regression: ridge on each coordinate alone (equations 9 to 11).
_target_: facegp.regression.linear.FullySparseLinear
folds: 5
intercept: true  # the paper's equations have none
