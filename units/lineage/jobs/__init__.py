"""What workers do for clones, upgrades, conflicts and links."""
