"""Watching collections: Prometheus metrics and the terminal dashboard."""
