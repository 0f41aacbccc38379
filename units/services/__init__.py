"""Every write. A service checks the actor's role and its own input, and writes its audit row in the same transaction."""
