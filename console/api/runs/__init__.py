"""REST routes for runs, previews, commits and reverts."""
