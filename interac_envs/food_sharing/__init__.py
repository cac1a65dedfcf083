"""Foragers who can give each other food."""
