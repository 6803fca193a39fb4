"""Markups, the normalised frame, alignment, meshes and warps."""
