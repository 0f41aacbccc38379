"""Hedgerow's records and rules: models, the services that write them, the queries that read them, and queued work."""
