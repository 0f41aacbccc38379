"""Who acts, and with what role: actors, accounts, members and tokens."""
