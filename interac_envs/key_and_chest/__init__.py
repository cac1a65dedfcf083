"""A key, a chest, and whether to bring them together."""
