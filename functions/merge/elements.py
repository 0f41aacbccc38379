"""Decide which element of a list is which in the three versions."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from functions.mutations.keyed import list_key, selector
from functions.mutations.likeness import names, pair_by_content, pair_unique
from functions.values import Value, as_text

Key = Callable[[Value], Hashable]

# The key of these lists is a setting that may change, so the name counts first.
_NAMED_FIRST = {"ports": ("containerPort", "port"), "volumeMounts": ("mountPath",), "volumeDevices": ("devicePath",)}
_GRANTS = ("ingress", "egress", "ingressDeny", "egressDeny", "subjects", "statement", "Statement", "security_rule")
_FLAG = re.compile(r"--?[A-Za-z][^=\s]*|[A-Za-z_][\w.-]*(?==)")


class Row(NamedTuple):
    """One element's position in each version."""

    base: int | None
    theirs: int | None
    ours: int | None


class KeyedRows(NamedTuple):
    field: str  # tells the elements apart in each version
    rows: dict[str, Row]  # by a path segment that names the element in all of them


def keyed_rows(name: str, base: list[Value], theirs: list[Value], ours: list[Value]) -> KeyedRows | None:
    """None unless each element has a key or a name that neither side changed."""
    versions = base, theirs, ours
    if not (field := list_key(name, *versions)):
        return None
    keys = _keys(name, versions) or [_field(field)]
    in_theirs, in_ours = ({was: now for now, was in _paired(base, side, keys, name).items()} for side in (theirs, ours))
    rows = [Row(was, in_theirs.get(was), in_ours.get(was)) for was in range(len(base))]
    their_new = sorted(set(range(len(theirs))).difference(in_theirs.values()))
    our_new = sorted(set(range(len(ours))).difference(in_ours.values()))
    if name in _NAMED_FIRST and their_new and our_new and any(row.theirs is None is row.ours for row in rows):
        return None  # both sides may have changed the key of one element, which only its position shows
    both = _paired([theirs[i] for i in their_new], [ours[i] for i in our_new], keys[:2])
    rows += [Row(None, their_new[both[at]] if at in both else None, index) for at, index in enumerate(our_new)]
    rows += [Row(None, their_new[at], None) for at in sorted(set(range(len(their_new))).difference(both.values()))]
    segments = [
        [
            {_segment(key, version[i]) for version, i in zip(versions, row, strict=True) if i is not None}
            for key in (field, "name")
        ]
        for row in rows
    ]
    counts = Counter(segment for options in segments for segment in set.union(*options))
    named = {}
    for row, options in zip(rows, segments, strict=True):
        stable = [
            segment for option in options if len(option) == 1 for segment in option if segment and counts[segment] == 1
        ]
        if not stable:
            return None
        named[stable[0]] = row
    return KeyedRows(field, named)


def other_segments(name: str, element: Value) -> list[str]:
    """Every segment by which a pin may name this element."""
    fields = (*_NAMED_FIRST[name], "name") if name in _NAMED_FIRST else ()
    return [segment for field in fields if (segment := _segment(field, element))]


def origins(name: str, base: list[Value], theirs: list[Value], ours: list[Value]) -> list[dict[int, int]]:
    """For upstream and the clone, the base position of each map or list that they kept, changed or not."""
    keys = _keys(name, (base, theirs, ours))
    found = [pair_by_content(base, side, _paired(base, side, keys, name)) for side in (theirs, ours)]
    return [{now: was for now, was in pairs.items() if isinstance(base[was], dict | list)} for pairs in found]


def is_grant(name: str, kind: str, element: Value) -> bool:
    """Whether an element of this list allows something. Two narrow changes to one could add up to a wide one."""
    is_rule = name in ("rules", "rule") and isinstance(element, dict)
    return name in _GRANTS or (is_rule and ("verbs" in element or kind == "AuthorizationPolicy"))


def label(element: Value) -> str | None:
    """What an element sets or names, so that two settings of one thing are not both added."""
    if isinstance(element, str):
        return found[0] if (found := _FLAG.match(element)) else element
    if not isinstance(element, dict):
        return None
    found_names = names(element) or {key: element[key] for key in ("host", "path") if key in element}
    return as_text(found_names) if found_names else None


def _segment(field: str, element: Value) -> str:
    key = _field(field)(element)
    return "" if key is None else selector(field, str(key))


def _field(field: str) -> Key:
    return lambda element: as_text(element[field]) if isinstance(element, dict) and field in element else None


def _keys(name: str, versions: Sequence[list[Value]]) -> list[Key]:
    """The ways to recognize a port or a mount, surest first."""
    if name not in _NAMED_FIRST:
        return []
    named = _field("name")
    shared = {key for version in versions for key, times in Counter(map(named, version)).items() if times > 1}

    def setting(element: Value) -> Hashable:
        return next(filter(None, (_field(field)(element) for field in _NAMED_FIRST[name])), None)

    return [
        lambda element: None if named(element) in shared else named(element),
        lambda element: setting(element) and (setting(element), _field("protocol")(element) or "TCP"),
        setting,
    ]


def _paired(old: list[Value], new: list[Value], keys: list[Key], name: str = "") -> dict[int, int]:
    pairs: dict[int, int] = {}
    for key in keys:
        pair_unique(old, new, key, pairs)
    only_port = name == "ports" and len(old) == len(new) == 1 and all(isinstance(e, dict) for e in old + new)
    return {0: 0} if only_port and not ("name" in old[0] and "name" in new[0]) else pairs
