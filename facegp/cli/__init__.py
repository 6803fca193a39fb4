"""Hydra and the terminal."""
