"""REST routes for clones, upgrades, conflicts and links."""
