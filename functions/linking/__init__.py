"""Filling one unit from another: needs, value links and live values."""
