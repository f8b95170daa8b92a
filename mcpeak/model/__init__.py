"""The types that users' files and options are parsed into."""
