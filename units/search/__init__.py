"""Finding units, and acting on all that match."""
