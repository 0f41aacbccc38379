"""The REST API: one module per collection, each with its serializers, views and routes."""
