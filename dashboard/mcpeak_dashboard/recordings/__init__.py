"""The Recordings screen."""
