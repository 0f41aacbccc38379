"""What both the REST API and the pages use."""
