"""Scoring annotations against labels, with intervals over people."""
