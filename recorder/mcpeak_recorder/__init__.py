"""HTTP in, SQLite out: capture, redaction, store, matching and replay."""
