"""Carrying out runs. The database is the truth about work; a message only wakes a worker."""
