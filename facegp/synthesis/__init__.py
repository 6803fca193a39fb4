"""New poses and expressions of a labelled face, and their images."""
