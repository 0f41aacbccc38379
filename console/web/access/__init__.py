"""Pages for accounts, members, roles and tokens."""
