"""What the engine knows about Kubernetes: its types, and where their settings are."""
