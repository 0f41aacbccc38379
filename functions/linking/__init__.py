"""Copy values from a linked unit: needs, value links and live values."""
