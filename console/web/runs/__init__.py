"""Pages for runs, previews, commits and reverts."""
