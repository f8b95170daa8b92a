"""The Suites screen: editing cases, running them, and their last results."""
