"""REST routes for targets, and what is live on them."""
