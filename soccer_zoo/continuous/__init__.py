"""Soccer with discs on a walled pitch."""
