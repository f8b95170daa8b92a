"""Recording a server while a real client uses it."""
