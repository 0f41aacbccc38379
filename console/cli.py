"""The entry point shared by `hedgerow` and `manage.py`."""

import gc
import os
import sys

from console.runtime.command_line import make_room


def main() -> None:
    if sys.argv[1:2] == ["serve"]:
        make_room()  # It starts the program again, so it comes before the slow imports.
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    gc.set_threshold(50_000)  # Loading code makes many objects and little garbage.
    from django.core.exceptions import ImproperlyConfigured  # noqa: PLC0415
    from django.core.management import execute_from_command_line  # noqa: PLC0415

    try:
        import console.settings  # noqa: F401, PLC0415  Django would hide a bad setting behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"hedgerow: {error}")
    execute_from_command_line(sys.argv)
