"""Clones, upgrades, conflicts and links."""
