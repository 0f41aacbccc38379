"""Apply mutations to a unit, sparing what its predicates protect."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from functions.api import MutationInfo, ResourceMutation
from functions.errors import EngineError
from functions.model.attributes import at_path
from functions.model.draft import DraftResource, Unit
from functions.model.matching import find, find_or_make
from functions.mutations.entries import match_entries
from functions.mutations.fragments import read_fragment
from functions.paths import Path, format_path, parse_path
from functions.values import INT_PLACEHOLDER, PLACEHOLDER, Place, Value

# The protected places of a resource, as a tree of keys written as text. True protects all that is below.
Protected: TypeAlias = "dict[str, Protected] | bool"

_ABSENT = object()


def _stand_in(resource: DraftResource, known: ResourceMutation | None = None) -> ResourceMutation:
    """An entry for a resource of the data, with the former names that its predicates know."""
    return {
        "Resource": resource.info(),
        "ResourceMutationInfo": {"MutationType": "None", "Index": 0, "Predicate": True, "Value": ""},
        "PathMutationMap": {},
        "AliasesWithoutScopes": known.get("AliasesWithoutScopes", {}) if known else {},
    }


def _own_predicates(unit: Unit, predicates: list[ResourceMutation]) -> dict[int, ResourceMutation]:
    pairs = match_entries(predicates, [*map(_stand_in, unit.resources)])
    return {position: predicates[index] for position, index in pairs.items()}


def patch(unit: Unit, predicates: list[ResourceMutation], mutations: list[ResourceMutation]) -> None:
    own = _own_predicates(unit, predicates)
    stand_ins = [_stand_in(resource, own.get(position)) for position, resource in enumerate(unit.resources)]
    targets = match_entries(stand_ins, mutations, former_names=True)
    forbidden = [entry for entry in predicates if not entry["ResourceMutationInfo"]["Predicate"]]
    blocked = match_entries(forbidden, mutations, former_names=True)
    absent = []
    for index, entry in enumerate(mutations):
        if index in targets:
            _patch_resource(unit, unit.resources[targets[index]], own.get(targets[index]), entry)
        elif index not in blocked and not unit.leaves_out(entry["Resource"]):
            absent.append(entry)
    _add_resources(unit, absent)


def _add_resources(unit: Unit, entries: list[ResourceMutation]) -> None:
    additions = []
    for entry in entries:
        info, resource = entry["ResourceMutationInfo"], entry["Resource"]
        if info["MutationType"] in ("Add", "Replace"):
            additions.append(entry)
            unit.add(read_fragment(info["Value"], unit.toolchain).value)
        elif info["MutationType"] == "Update" and entry["PathMutationMap"]:
            name = f"{resource['ResourceType']} {resource['ResourceName']}"
            raise EngineError(f"the patch updates {name}, which this unit does not have")
    if any(entry["PathMutationMap"] for entry in additions):
        added = unit.flush_all()[-len(additions) :]
        for new, entry in zip(added, additions, strict=False):
            _patch_paths(unit, new, False, entry["PathMutationMap"])


def _patch_resource(
    unit: Unit, resource: DraftResource, predicates: ResourceMutation | None, entry: ResourceMutation
) -> None:
    info = entry["ResourceMutationInfo"]
    if info["MutationType"] == "None" or (predicates and not predicates["ResourceMutationInfo"]["Predicate"]):
        return
    protected = _protected(resource, predicates["PathMutationMap"] if predicates else {})
    if info["MutationType"] == "Delete":
        if _keeping(resource.data, _ABSENT, protected) is _ABSENT:
            unit.remove(resource)
        return
    if info["MutationType"] != "Update":
        _write(unit, resource, (), info, protected)
    _patch_paths(unit, resource, protected, entry["PathMutationMap"])


def _patch_paths(unit: Unit, resource: DraftResource, protected: Protected, paths: dict[str, MutationInfo]) -> None:
    ordered = sorted(((_parse(text), info) for text, info in paths.items()), key=lambda item: _order(item[0]))
    for path, info in ordered:
        if info["MutationType"] not in ("Delete", "None") and not _is_protected(protected, path):
            for place in _places_to_write(resource, path):
                _write(unit, resource, place, info, _below(protected, place))
    doomed = [
        match.place
        for path, info in ordered
        if info["MutationType"] == "Delete" and path.segments
        for match in find(resource.data, path, nulls=True)
    ]
    for place in sorted(set(doomed), key=lambda place: [(isinstance(key, str), key) for key in place], reverse=True):
        kept = _keeping(resource.get(place), _ABSENT, _below(protected, place))
        if kept is _ABSENT:
            resource.delete(place)
        else:
            resource.overwrite(place, kept)


def _parse(text: str) -> Path:
    return parse_path(text) if text else Path(())


def _order(path: Path) -> list[tuple[int, str]]:
    return [(-1 if segment.index is None else segment.index, segment.name) for segment in path.segments]


def _places_to_write(resource: DraftResource, path: Path) -> list[Place]:
    """As an upsert, except that the index just past the end of a list appends."""
    if path.part:
        raise resource.error((), f"a mutation holds a whole value, so its path cannot end in #{path.part}")
    if path.segments and (index := path.segments[-1].index) is not None:
        parents = find(resource.data, Path(path.segments[:-1]))
        if len(parents) == 1 and isinstance(parents[0].value, list) and len(parents[0].value) == index:
            return [(*parents[0].place, index)]
    try:
        places = [match.place for match in find_or_make(resource.data, path, untyped=resource.untyped)]
    except EngineError as error:
        raise resource.error((), f"the patch cannot be applied: {error}") from None
    if not places:
        where = format_path(tuple(segment.name for segment in path.segments))
        raise resource.error((), f"the patch cannot be applied: there is no place for {where}")
    return places


def _write(unit: Unit, resource: DraftResource, place: Place, info: MutationInfo, protected: Protected) -> None:
    if protected is True:
        return
    try:
        fragment = read_fragment(info["Value"], unit.toolchain)
    except EngineError as error:
        raise resource.error(place, f"the patch's Value cannot be read: {error}") from None
    resource.overwrite(place, _keeping(resource.get(place), fragment.value, protected))
    fragment.write_comments(resource, place)


def _protected(resource: DraftResource, predicates: dict[str, MutationInfo]) -> Protected:
    tree: dict[str, Any] = {}
    for text, info in predicates.items():
        for keys in () if info["Predicate"] else _key_lists(resource, _parse(text)):
            if not keys:
                return True
            node: Any = tree
            for key in keys[:-1]:
                node = node if node is True else node.setdefault(key, {})
            if node is not True:
                node[keys[-1]] = True
    return tree


def _key_lists(resource: DraftResource, path: Path) -> Iterator[list[str]]:
    """The places that a path protects. A path of plain keys counts even if absent, to keep a deleted key out."""
    if all(segment.kind == "key" for segment in path.segments):
        yield [segment.name for segment in path.segments]
    else:
        yield from ([*map(str, match.place)] for match in find(resource.data, path))


def _is_protected(protected: Protected, path: Path) -> bool:
    return _below(protected, tuple(segment.name for segment in path.segments)) is True


def _below(protected: Protected, place: Place) -> Protected:
    for key in place:
        if isinstance(protected, dict):
            protected = protected.get(str(key), False)
    return protected


def _keeping(old: Value, new: Value, protected: Protected) -> Value:
    """`new`, with each protected place as `old` has it. Either may be absent."""
    if not isinstance(protected, dict) or not protected:
        return old if protected is True else new
    kind = list if isinstance(old, list) or (not isinstance(old, dict) and isinstance(new, list)) else dict
    was, now = _children(old, kind), _children(new, kind)
    for key, inner in protected.items():
        now[key] = _keeping(was.get(key, _ABSENT), now.get(key, _ABSENT), inner)
    now = {key: child for key, child in now.items() if child is not _ABSENT}
    if not now and not isinstance(new, kind):
        return new
    return now if kind is dict else [now[key] for key in sorted(now, key=int)]


def _children(value: Value, kind: type) -> dict[str, Value]:
    if isinstance(value, list) and kind is list:
        return {str(index): item for index, item in enumerate(value)}
    return dict(value) if isinstance(value, dict) and kind is dict else {}


def reset(unit: Unit, predicates: list[ResourceMutation]) -> None:
    """Put placeholders back at the paths whose predicate is true."""
    for position, entry in _own_predicates(unit, predicates).items():
        for text, info in entry["PathMutationMap"].items():
            whole = Path(_parse(text).segments)
            for attribute in at_path(unit, [unit.resources[position]], whole) if info["Predicate"] else ():
                if isinstance(attribute.value, str):
                    attribute.resource.set(attribute.place, PLACEHOLDER)
                elif type(attribute.value) is int:
                    attribute.resource.set(attribute.place, INT_PLACEHOLDER)
