"""The languages that users write in: CEL, jq, templates, patterns, schemas and where expressions."""
