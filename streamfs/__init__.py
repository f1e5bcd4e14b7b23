"""Streaming feature selection for text."""
