"""Writes for spaces, units, revisions and files."""
