"""Tabular learners: one update rule, with stage operators, schedules and exploration. No Ray here."""
