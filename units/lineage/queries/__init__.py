"""Reads for clones, upgrades, conflicts and links."""
