"""Reads for spaces, units, revisions and files."""
