"""The Server screen: calling a real server by hand, while all that it does is recorded."""
