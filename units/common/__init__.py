"""Errors, input checks and small helpers that every feature uses."""
