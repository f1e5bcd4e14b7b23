"""Metrics, the ways to combine them over labels, and the cut."""
