"""A unit's text as resources, and drafts that edit them."""
