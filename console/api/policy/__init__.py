"""REST routes for triggers, gates and reviews."""
