"""Answering HTTP from a recording. Nothing here can open a connection."""
