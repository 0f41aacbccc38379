"""A place where the two sides of a merge disagree."""

from dataclasses import dataclass

from functions.values import Value

BOTH_CHANGED = "BothChanged"
DELETED_LOCALLY = "DeletedLocally"
DELETED_UPSTREAM = "DeletedUpstream"
BOTH_REORDERED = "BothReordered"
OVERRIDDEN = "Overridden"


@dataclass(frozen=True)
class Clash:
    """A conflict before it is written down; see `conflicts.Conflict`. Any of the values may be ABSENT."""

    reason: str
    path: str
    base: Value
    theirs: Value
    ours: Value
    list_key: str = ""
    fields: tuple[str, ...] = ()
    partial: bool = False


def only(fields: tuple[str, ...], data: Value) -> Value:
    """A map cut down to these keys. Without any, or if it is no map, the value as it is."""
    return {key: data[key] for key in data if key in fields} if fields and isinstance(data, dict) else data
