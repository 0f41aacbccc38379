"""Fixtures for every test package."""
