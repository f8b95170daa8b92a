"""The recording file: its schema, writer and reader."""
