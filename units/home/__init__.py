"""What needs an actor now, gathered from the other features."""
