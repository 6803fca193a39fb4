"""`facegp synth`: a labelled photo at other poses and expressions."""
