"""What changed between two versions of a server: `compare.compare` gives a `changes.Diff`."""
