"""Finding what trips up agents in a list of tools."""
