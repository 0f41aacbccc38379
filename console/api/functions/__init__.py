"""REST routes for the function API."""
