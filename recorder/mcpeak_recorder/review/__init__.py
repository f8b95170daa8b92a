"""Helps a person to read a recording before it is shared."""
