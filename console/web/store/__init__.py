"""Pages for spaces, units, revisions and files."""
