"""`facegp audit`: checking existing labels against the model."""
