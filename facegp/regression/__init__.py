"""Regressors from a frontal shape to the shape at another pose."""
