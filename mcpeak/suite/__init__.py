"""Suites: their format, running them, and reporting on them."""
