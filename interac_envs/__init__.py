"""Interac-DEC-MDP tasks."""
