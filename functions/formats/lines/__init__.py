"""The formats made of key-value lines: Properties, INI and Env."""
