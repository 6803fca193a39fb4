"""Locating a face and fitting a person's model to it."""
