"""Files on their way into and out of a space."""
