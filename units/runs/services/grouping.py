"""Telling which units got the same change, and putting that change into words."""

import hashlib
import json
import re
from functools import lru_cache
from typing import NamedTuple

from functions.model.config import Config
from functions.mutations.keyed import ABSENT, FieldChange, field_changes
from functions.mutations.rewrites import compare
from functions.text.diff import unified_diff
from functions.values import Value

MOST_PHRASES = 3
LONGEST_VALUE = 60
_LONGEST_REMEMBERED = 400

# Where a workload keeps its containers, and what it calls them, does not make a change a different one.
_CONTAINER = re.compile(r"^(?:.*\.)?(containers|initContainers|ephemeralContainers)\.(?:\?name=[^.]*|\d+)\.")
_IMAGE = re.compile(r"(?P<repository>[^@]+):(?P<tag>[^:/@]+)")
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class _Described(NamedTuple):
    phrase: str
    identity: str


def group_of(before: Config, after: Config) -> tuple[str, str]:
    """The digest and the summary of a change. Both are empty if there is none."""
    if before.text == after.text:
        return "", ""
    fields, unlisted = field_changes(before, after), False
    if not fields:  # the closer look is too slow for every unit of a fleet
        found = compare(before, after)
        fields, unlisted = found.changes, found.unlisted
    changes = sorted({*map(_describe, fields)})
    if not changes:
        lines = [line for line in unified_diff(before.text, after.text).split("\n")[2:] if line.startswith(("+", "-"))]
        changes = [_Described("text that no field shows" if unlisted else "comments or layout", json.dumps(lines))]
    digest = hashlib.sha256("\n".join(sorted(c.identity for c in changes)).encode()).hexdigest()[:32]
    phrases = [change.phrase for change in changes[:MOST_PHRASES]]
    if len(changes) > MOST_PHRASES:
        phrases.append(f"and {len(changes) - MOST_PHRASES} more")
    return digest, _printable("; ".join(phrases))


def _printable(text: str) -> str:
    """Escapes in a config can spell characters that no database stores."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _describe(change: FieldChange) -> _Described:
    path, old, new = change.path, change.old, change.new
    is_small = _is_small(old) and _is_small(new) and _is_small(path)
    return (_in_words if is_small else _in_words.__wrapped__)(change.resource.type, path, old, new)


def _is_small(value: Value) -> bool:
    return len(value) <= _LONGEST_REMEMBERED if isinstance(value, str) else value is ABSENT or isinstance(value, int)


@lru_cache(maxsize=1024, typed=True)  # A fleet's units change in few different ways.
def _in_words(resource_type: str, path: str, old: Value, new: Value) -> _Described:
    path = _CONTAINER.sub(lambda match: "" if match[1] == "containers" else f"{match[1]}.", path)
    identity = _sorted_json([path, [] if old is ABSENT else [old], [] if new is ABSENT else [new]])
    name = path.removeprefix("spec.").replace("?name=", "").replace("~1", ".") or resource_type
    if old is ABSENT:
        return _Described(
            f"add {name}" if isinstance(new, dict) and not path else f"add {name} {_short(new)}", identity
        )
    if new is ABSENT:
        return _Described(f"remove {name}", identity)
    was, now = _IMAGE.fullmatch(str(old)), _IMAGE.fullmatch(str(new))
    if name.endswith("image") and was and now and was["repository"] == now["repository"]:
        return _Described(f"{name} {_short(was['tag'])} → {_short(now['tag'])} ({_short(was['repository'])})", identity)
    if _short(old) == _short(new) and isinstance(old, str) != isinstance(new, str):
        old, new = json.dumps(old), json.dumps(new)
    return _Described(f"{name} {_short(old)} → {_short(new)}", identity)


def _short(value: Value) -> str:
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 1]}…"
