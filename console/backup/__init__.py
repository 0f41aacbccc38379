"""Backups: a file that holds every stored row, whichever database it came from."""
