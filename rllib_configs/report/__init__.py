"""Comparing runs: final tables and learning curves, as one HTML page or as files for a paper."""
