"""Shorthand for editing the first resource of a text."""

from tests.functions.helpers import open_unit


def after(toolchain, text, *steps):
    """Each step is the name of a resource's method, a dotted place, and the method's other arguments."""
    unit = open_unit(text, toolchain)
    for method, place, *arguments in steps:
        keys = tuple(int(key) if key.isdigit() else key for key in place.split("."))
        getattr(unit.resources[0], method)(keys, *arguments)
    return unit.flush().text


def as_saved(text, expected):
    """A case as written, from Windows, and without its final line break."""
    yield text, expected
    if "\n" in text:
        yield "\ufeff" + text.replace("\n", "\r\n"), "\ufeff" + expected.replace("\n", "\r\n")
    if text.count("\n") > 1:
        yield text.removesuffix("\n"), expected.removesuffix("\n")
