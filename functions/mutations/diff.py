"""The mutations that lead from one text to another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse

from functions.api import MutationInfo, ResourceMutation
from functions.formats.comments import comment_text, may_hold_comment
from functions.formats.document import Document
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.dump import to_yaml
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.resource import Resource
from functions.mutations.pairing import pair
from functions.paths import format_path
from functions.values import Place, Value, same

_ABSENT = object()


def diff(old: Config | None, new: Config, index: int = 0) -> list[ResourceMutation]:
    """The mutations of only those resources that differ."""
    return of_changed_resources(diff_resources(old.resources if old else [], new.resources, index))


def of_changed_resources(mutations: Sequence[ResourceMutation]) -> list[ResourceMutation]:
    """A function's mutations have an entry for every resource. A revision keeps those that changed."""
    return [each for each in mutations if each["ResourceMutationInfo"]["MutationType"] != "None"]


def diff_resources(
    old: Sequence[Resource], new: Sequence[Resource], index: int, *, comments: bool = True
) -> list[ResourceMutation]:
    """An entry for every resource in the order of the data, with deleted ones last."""
    pairs = pair(old, new)
    result = [
        _compare(old[pairs[now]], resource, index, None if comments else [])
        if now in pairs
        else _whole("Add", resource, index)
        for now, resource in enumerate(new)
    ]
    kept = set(pairs.values())
    return result + [_whole("Delete", resource, index) for was, resource in enumerate(old) if was not in kept]


def diff_edit(old: Config, new: Config, unit: Unit, index: int) -> list[ResourceMutation]:
    """`diff_resources` for a function's edit, where it is known which resource is which, and which comments changed."""
    if unit.restructured or len(old.resources) != len(new.resources):
        return diff_resources(old.resources, new.resources, index)
    commented: defaultdict[int, list[Place]] = defaultdict(list)
    for position, place in unit.commented:
        commented[position].append(place)
    return [
        _compare(*both, index, commented[i]) for i, both in enumerate(zip(old.resources, new.resources, strict=True))
    ]


def _info(mutation_type: str, index: int, value: str = "") -> MutationInfo:
    return {"MutationType": mutation_type, "Index": index, "Predicate": True, "Value": value}


def _entry(old: Resource, new: Resource, info: MutationInfo, paths: dict[str, MutationInfo]) -> ResourceMutation:
    return {
        "Resource": new.info(),
        "ResourceMutationInfo": info,
        "PathMutationMap": paths,
        "Aliases": {old.name: {}, new.name: {}},
        "AliasesWithoutScopes": {old.short_name: {}, new.short_name: {}},
    }


def _whole(mutation_type: str, resource: Resource, index: int) -> ResourceMutation:
    return _entry(resource, resource, _info(mutation_type, index, resource.yaml()), {})


def _compare(old: Resource, new: Resource, index: int, commented: list[Place] | None) -> ResourceMutation:
    """`commented` has the places whose comment may have changed; None means any."""
    if swaps := new.swaps_since(old):
        paths = {format_path(place): _info("Update", index, _value_text(new, place)) for place in swaps}
        return _entry(old, new, _info("Update", index), paths)
    commented = _recommented(old, new) if commented is None else commented
    with_comments = commented is None
    paths = {}
    is_alike = not with_comments and old.data is new.data
    for mutation_type, place in () if is_alike else _differences(old.data, new.data, (), with_comments):
        if mutation_type:
            value = _value_text(old if mutation_type == "Delete" else new, place)
            paths[format_path(place)] = _info(mutation_type, index, value)
        elif old.comment(place) != new.comment(place):
            paths[format_path(place)] = _info("Update", index, _value_text(new, place))
    for place in commented or ():
        if old.comment(place) != new.comment(place):
            paths.setdefault(format_path(place), _info("Update", index, _value_text(new, place)))
    return _entry(old, new, _info("Update" if paths else "None", index), paths)


def _recommented(old: Resource, new: Resource) -> list[Place] | None:
    """The places whose comment may differ; None means any."""
    if isinstance(old.document, YamlDocument) and isinstance(new.document, YamlDocument):
        was, now = old.document.chunk(int(old.place[0])), new.document.chunk(int(new.place[0]))
        if old.place[1:] == new.place[1:] and was.text == now.text:
            return []
        if now.recommented and now.recommented[0] is was and old.place[1:] == (inner := new.place[1:]):
            return [place[len(inner) :] for place in now.recommented[1] if place[: len(inner)] == inner]
    return None if any(resource.unit_fact(_may_have_comments) for resource in (old, new)) else []


def _may_have_comments(document: Document) -> bool:
    return may_hold_comment(document.text)


def _differences(old: Value, new: Value, place: Place, with_equal: bool) -> Iterator[tuple[str, Place]]:
    """Lists are compared by position. With `with_equal`, equal scalars come too, with no type."""
    if isinstance(old, dict) and isinstance(new, dict) and (old or not new or not place):
        kept = len(new)
        for key, item in new.items():
            if (was := old.get(key, _ABSENT)) is _ABSENT:
                kept -= 1
                yield "Add", (*place, key)
            elif with_equal or not (item is was or same(was, item)):
                yield from _differences(was, item, (*place, key), with_equal)
        if kept < len(old):
            yield from (("Delete", (*place, key)) for key in filterfalse(new.__contains__, old))
    elif isinstance(old, list) and isinstance(new, list):
        for position, (was, now) in enumerate(zip(old, new, strict=False)):
            if with_equal or not same(was, now):
                yield from _differences(was, now, (*place, position), with_equal)
        yield from (("Add", (*place, position)) for position in range(len(old), len(new)))
        yield from (("Delete", (*place, position)) for position in range(len(new), len(old)))
    elif type(old) is not type(new) or old != new:
        yield "Update", place
    elif with_equal:
        yield "", place


def _value_text(resource: Resource, place: Place) -> str:
    value = resource.get(place)
    if isinstance(value, dict) and value:
        return resource.yaml(place)
    text = to_yaml(value)
    comment = "" if isinstance(value, dict | list) else resource.comment(place)
    return f"{text[:-1]} # {comment_text(comment)}\n" if comment else text
