"""Reading each kind of source into the one model. Nothing here knows HTTP."""
