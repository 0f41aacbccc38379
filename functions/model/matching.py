"""Find the places in a tree that a path names."""

from typing import NamedTuple, TypeAlias

from functions.errors import EngineError
from functions.paths import Path, Segment, format_path
from functions.untyped import OWN_VALUE
from functions.values import Place, Value, as_text, type_name

Bindings: TypeAlias = tuple[tuple[str, Value], ...]

_MISSING = object()
_SEARCHING = ("each", "select", "descend")
_ONLY_CREATES = "the path segment - adds an element, so only a function that creates values takes it"


class Match(NamedTuple):
    place: Place
    value: Value  # None where an upsert has yet to create it
    bindings: Bindings


def find(data: Value, path: Path, *, nulls: bool = False) -> list[Match]:
    """The places that hold a value. Null counts as missing, unless `nulls` asks for it."""
    # Most of a path is plain keys in maps, which need none of the bookkeeping below.
    place: Place = ()
    for key in path.leading_keys:
        if type(data) is not dict:
            break
        if (data := data.get(key, _MISSING)) is _MISSING or (data is None and not nulls):
            return []
        place = (*place, key)
    matches = [Match(place, data, ())]
    if path.descends:
        return _descend(matches[0], path.segments[len(place) :], nulls)
    for segment in path.segments[len(place) :]:
        if segment.kind == "append":
            raise EngineError(_ONLY_CREATES)
        matches = [child for match in matches for child in _children(match, segment) if nulls or child[1] is not None]
        if not matches:
            break
    return matches


def _descend(start: Match, segments: tuple[Segment, ...], nulls: bool) -> list[Match]:
    """Follow a path with `**`, in document order. Each node is visited once, however many ways lead to it."""
    if any(segment.kind == "append" for segment in segments):
        raise EngineError(_ONLY_CREATES)
    steps = [each for i, each in enumerate(segments) if each.kind != "descend" or segments[i - 1 : i] != (each,)]
    descents, end = {i for i, step in enumerate(steps) if step.kind == "descend"}, len(steps)
    found, place = [], [*start.place]

    def visit(value: Value, reached: dict[int, Bindings]) -> None:
        """`reached` has the index of each step that may come next, with what was bound on the way to it."""
        is_scalar = not isinstance(value, dict | list)
        descent = max(descents.intersection(reached), default=None)
        if descent is not None:
            # What the steps before a `**` could still find, that `**` finds too.
            reached = {descent + 1: reached[descent]} | {i: bound for i, bound in reached.items() if i >= descent}
        if end in reached and (is_scalar or end - 1 not in descents) and (nulls or value is not None):
            found.append(Match(tuple(place), value, reached[end]))
        if is_scalar:
            return
        entered: dict[str | int, dict[int, Bindings]] = {}
        for index, bound in reached.items():
            if index not in (descent, end):
                for (key,), _, bindings in _children(Match((), value, bound), steps[index]):
                    entered.setdefault(key, {})[index + 1] = bindings
        passing = {} if descent is None else {descent: reached[descent]}
        for key in entered if descent is None else value if isinstance(value, dict) else range(len(value)):
            if key in entered or descent == end - 1 or isinstance(value[key], dict | list):
                place.append(key)
                visit(value[key], passing | entered.get(key, {}))
                place.pop()

    visit(start.value, {0: start.bindings})
    return found


def _outermost(matches: list[Match]) -> list[Match]:
    """Of matches in document order, those inside no other. Writing a value replaces all that was in it."""
    kept: list[Match] = []
    for match in matches:
        if not kept or match.place[: len(kept[-1].place)] != kept[-1].place:
            kept.append(match)
    return kept


def find_or_make(data: Value, path: Path, *, untyped: bool = False) -> list[Match]:
    """The places that an upsert writes: only the plain keys at the end of the path may be missing.

    A path with `**` creates no key, as it would create one in every map. It may still add an element with `-`.
    """
    segments = path.segments
    fixed = max((i + (s.kind in _SEARCHING) for i, s in enumerate(segments) if _needs_parent(s)), default=0)
    if path.descends:
        fixed = max(fixed, next((i for i, s in enumerate(segments) if s.kind == "append"), len(segments)))
        if fixed == len(segments):
            found = find(data, path)
            if untyped:  # `log.level` does not make `log` exist, and writing `log` leaves it alone
                return [each for each in found if not isinstance(each.value, dict) or OWN_VALUE in each.value]
            return _outermost(found)
    matches = find(data, Path(segments[:fixed]))
    for segment in segments[fixed:]:
        matches = [child for match in matches if (child := _child_or_gap(match, segment, untyped))]
    return matches


def _needs_parent(segment: Segment) -> bool:
    return segment.guarded or segment.kind in _SEARCHING


def _children(match: Match, segment: Segment) -> list[Match]:
    place, value, bindings = match
    key: str | int | None
    if segment.kind == "key":
        if isinstance(value, dict) and segment.name in value:
            key, child = segment.name, value[segment.name]
        elif isinstance(value, list) and segment.index is not None and segment.index < len(value):
            key, child = segment.index, value[segment.index]
        else:
            return []
        return [Match((*place, key), child, bind(bindings, segment, key, child))]
    if segment.kind == "select":
        key = select(value, segment.name, segment.value)
        return [] if key is None else [Match((*place, key), value[key], bind(bindings, segment, key, value[key]))]
    children = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    return [Match((*place, k), child, bind(bindings, segment, k, child)) for k, child in children]


def select(elements: Value, field: str, wanted: str) -> int | None:
    """The index of the first element whose field, as text, is the wanted one."""
    for index, element in enumerate(elements if isinstance(elements, list) else ()):
        if isinstance(element, dict) and element.get(field) is not None and as_text(element[field]) == wanted:
            return index
    return None


def bind(bindings: Bindings, segment: Segment, key: str | int, child: Value) -> Bindings:
    if segment.parameter is None:
        return bindings
    if segment.kind == "key" or not segment.name:
        return (*bindings, (segment.parameter, key))
    field = child.get(segment.name) if isinstance(child, dict) else None
    return bindings if field is None else (*bindings, (segment.parameter, field))


def _child_or_gap(match: Match, segment: Segment, untyped: bool) -> Match | None:
    place, value, bindings = match
    key: str | int = segment.name
    if segment.kind == "append":
        if not isinstance(value, list | None):
            raise EngineError(f"cannot add an element to {_named(place)}: it is a {type_name(value)}, not a list")
        key, child = len(value or ()), None
    elif isinstance(value, list) and segment.index is not None:
        if segment.index >= len(value):
            raise EngineError(f"index {segment.index} is past the end of {_named(place)}, whose length is {len(value)}")
        key, child = segment.index, value[segment.index]
    elif untyped:  # there are no lists, and a key may have both a value and keys below it
        child = value.get(key) if isinstance(value, dict) else None
    elif value is None and segment.index is not None:
        return None  # an index names an element of a list, and there is no list
    elif isinstance(value, dict | None):
        child = value.get(key) if value else None
    else:
        raise EngineError(f"cannot set the key {key!r} in {_named(place)}: it is a {type_name(value)}, not a map")
    return Match((*place, key), child, bind(bindings, segment, key, child))


def _named(place: Place) -> str:
    return format_path(place) or "the resource"
