"""Mutations: what changed, by resource and path."""
