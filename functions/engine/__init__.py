"""Declaring functions, and running lists of them."""
