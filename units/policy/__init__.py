"""Triggers, gates and reviews."""
