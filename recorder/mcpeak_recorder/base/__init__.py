"""What all three packages share: errors, JSON text, paths into JSON, diffs and URLs."""
