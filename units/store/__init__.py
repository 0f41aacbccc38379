"""Spaces, units, revisions and files."""
