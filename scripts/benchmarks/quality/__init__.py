"""The parts of methods.py."""
