"""Pages for what needs the user now."""
