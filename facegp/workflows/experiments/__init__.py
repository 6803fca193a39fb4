"""Experiments: methods, listed in a YAML file, compared on people who are held out."""
