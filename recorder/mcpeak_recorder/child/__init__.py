"""Starting a server so that its HTTP comes to us."""
