"""The entry point shared by `hedgerow` and `manage.py`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    try:
        import console.settings  # noqa: F401, PLC0415  Django would hide a bad setting behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"hedgerow: {error}")
    execute_from_command_line(sys.argv)
