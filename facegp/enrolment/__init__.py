"""From a prior and labelled references to a person's model."""
