"""The engine: configuration text in, text and results out. It knows no Django, database or network."""
