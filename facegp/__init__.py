"""Landmarks on all of a person's photos and video, from one labelled frontal photo."""

__version__ = "0.1.0"
