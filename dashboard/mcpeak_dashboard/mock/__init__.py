"""The Mock screen: editing, trying and serving mock definitions."""
