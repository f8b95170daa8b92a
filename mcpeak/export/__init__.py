"""Mock definitions and suites made from recordings."""
