"""Experiments, Ray start-up and the command line."""
