"""Running suites against a server, as a stream of events."""
