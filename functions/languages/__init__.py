"""The languages that users write in: CEL, Starlark, jq, templates, patterns, schemas and where expressions."""
