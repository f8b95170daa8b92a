"""Replaying cases with a failing API, to find how the server fails with it."""
