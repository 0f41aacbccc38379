"""REST routes for finding units, and acting on all that match."""
