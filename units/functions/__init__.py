"""Saved functions: the Starlark programs that an organization keeps, in immutable versions."""
