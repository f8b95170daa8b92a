"""What sits between a real client and its server, to record or replay."""
