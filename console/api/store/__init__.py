"""REST routes for spaces, units, revisions and files."""
