"""What people type: the text of a field, and the form that a JSON Schema gives."""
