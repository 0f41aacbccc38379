"""Targets, and what is live on them."""
