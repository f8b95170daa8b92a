"""The Faults screen."""
