"""REST routes for accounts, members, roles and tokens."""
