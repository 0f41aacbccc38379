"""The Git provider: applied revisions become commits."""
