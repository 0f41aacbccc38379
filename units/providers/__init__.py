"""Providers take an approved revision to live resources. Nothing here knows Django."""
