"""TOML, edited in place."""
