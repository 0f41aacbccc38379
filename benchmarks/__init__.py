"""Measurements. Each module runs with `python -m benchmarks.NAME`, and exits with 1 if a target is missed."""
