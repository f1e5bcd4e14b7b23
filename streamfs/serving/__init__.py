"""Vocabularies at work: stored by name, followed live, and as the terms of a classifier."""
