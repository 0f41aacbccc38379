"""Writes for accounts, members, roles and tokens."""
