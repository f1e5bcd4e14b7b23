"""Streams a seeded crawl through each source while things break. Run: python -m scripts.faults"""
