"""Reads for triggers, gates and reviews."""
