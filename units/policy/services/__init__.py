"""Writes for triggers, gates and reviews."""
