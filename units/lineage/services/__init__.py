"""Writes for clones, upgrades, conflicts and links."""
