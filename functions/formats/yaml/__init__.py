"""YAML, read through libyaml's events and edited by splicing the text."""
