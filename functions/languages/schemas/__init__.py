"""Checking values against JSON Schemas, Kubernetes' own and those of custom resources."""
