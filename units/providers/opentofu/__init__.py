"""Targets that run the tofu or terraform program on an HCL unit."""
