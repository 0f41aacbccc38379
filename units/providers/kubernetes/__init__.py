"""The Kubernetes provider, over server-side apply."""
