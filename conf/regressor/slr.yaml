# Sparse linear regression: the lasso (equation 7).
_target_: facegp.regression.linear.SparseLinear
folds: 5
intercept: true  # the paper's equations have none
