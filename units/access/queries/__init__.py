"""Reads for accounts, members, roles and tokens."""
