"""The HTML console: thin views over the same services as the REST API, one module per concept."""
