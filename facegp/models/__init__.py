"""Features, and the models of shape and appearance."""
