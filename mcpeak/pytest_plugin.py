"""Collects suites as pytest tests."""
