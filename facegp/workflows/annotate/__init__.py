"""The `fit` job: plan it, claim its folder, work through it, and write its outputs."""
