"""Finding what trips up agents in what a server offers."""
