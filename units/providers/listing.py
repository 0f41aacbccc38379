"""What every stream of discovery results has in common: diagnostics, and a limit."""

from collections.abc import Iterable, Iterator

from units.providers.records import Diagnostic, Found


def notes(*diagnostics: Diagnostic, name: str = "") -> Found:
    """An item that names no resource."""
    return {"Identity": None, "DisplayName": name, "Resource": None, "Diagnostics": [*diagnostics]}


def limited(stream: Iterable[Found], limit: int) -> Iterator[Found]:
    """0 is no limit. Only items with an identity count, and the list is cut short only if there is one more."""
    results = 0
    for found in stream:
        results += found["Identity"] is not None
        if limit and results > limit:
            note = notes({"Severity": "Warning", "Message": f"The list was cut short after {limit} results."})
            note["CutShort"] = True
            yield note
            return
        yield found
