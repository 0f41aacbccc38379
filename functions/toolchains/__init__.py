"""The kinds of configuration: how each is parsed, and what its resources are."""
