"""Pages for triggers, gates and reviews."""
