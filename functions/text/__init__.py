"""Plain text: encodings, lines and their differences."""
