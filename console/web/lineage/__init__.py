"""Pages for clones, upgrades, conflicts and links."""
