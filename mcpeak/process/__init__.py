"""Starting and ending servers."""
