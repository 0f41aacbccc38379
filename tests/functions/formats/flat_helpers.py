"""Shorthand for editing a file that is one resource."""

from functions.toolchains.table import parse_config
from tests.functions.helpers import open_unit

GONE = object()


def changed(toolchain, text, edits):
    """The text after each dotted path, or tuple of keys, is set to its value or deleted."""
    unit = open_unit(text, toolchain)
    for path, value in edits.items():
        place = tuple(path.split(".")) if isinstance(path, str) else path
        if value is GONE:
            unit.resources[0].delete(place)
        else:
            unit.resources[0].set(place, value)
    return unit.flush().text


def data(toolchain, text):
    [resource] = parse_config(toolchain, text).resources
    return resource.data
