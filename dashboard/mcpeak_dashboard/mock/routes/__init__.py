"""The Mock screen's requests, a module for each job."""
