"""Listeners that turn the events of a run into something to read."""
