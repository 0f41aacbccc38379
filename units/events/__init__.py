"""What has happened: reading the audit log."""
