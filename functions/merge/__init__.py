"""Three-way merges: bring the changes from a base to another version into a local one, and lose no local edit."""
