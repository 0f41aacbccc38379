"""Pages for the function API."""
