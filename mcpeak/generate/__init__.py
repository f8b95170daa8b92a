"""Deriving a contract suite from tool schemas."""
