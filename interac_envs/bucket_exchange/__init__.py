"""Firefighters who carry water from a well to a fire."""
