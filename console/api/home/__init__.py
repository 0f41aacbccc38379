"""REST routes for what needs the user now."""
