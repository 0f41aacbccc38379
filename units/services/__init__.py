"""Every write. A service checks the actor's role and its own input, and audits in the same transaction."""
