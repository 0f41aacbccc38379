"""Changes that a merge held back, and how to take one after all."""

from typing import TypedDict

from functions.api import ResourceInfo
from functions.errors import EngineError
from functions.formats.yaml.dump import to_yaml
from functions.model.config import Config
from functions.model.draft import DraftResource, Unit
from functions.model.matching import find, find_or_make, select
from functions.mutations.fragments import read_fragment
from functions.paths import Path, parse_path
from functions.values import Place, Value, as_text, same

BOTH_CHANGED = "BothChanged"
DELETED_LOCALLY = "DeletedLocally"
DELETED_UPSTREAM = "DeletedUpstream"
BOTH_REORDERED = "BothReordered"
OVERRIDDEN = "Overridden"


class Conflict(TypedDict):
    """The values are YAML text, or None where that side lacks one. For BothReordered they are lists of keys."""

    Reason: str
    Resource: ResourceInfo  # as it is named locally
    Path: str  # empty for the whole resource
    Base: str | None
    Upstream: str | None
    Local: str | None
    ListKey: str  # for BothReordered, the field that the keys are of


def take_upstream(config: Config, conflict: Conflict) -> Config:
    """Settle a conflict in upstream's favour, in a text that may have moved on. EngineError if its place is gone."""
    unit = Unit(config, {})
    info, text = conflict["Resource"], conflict["Upstream"]
    fragment = None if text is None else read_fragment(text, unit.toolchain)
    resource = unit.named(info["ResourceType"], info["ResourceName"])
    path = parse_path(conflict["Path"]) if conflict["Path"] else Path(())
    if fragment is None:
        if resource and not path.segments:
            unit.remove(resource)
        elif resource:
            for match in find(resource.data, path, nulls=True):
                resource.delete(match.place)
    elif resource:
        place = _place_for(resource, path)
        if conflict["Reason"] == BOTH_REORDERED:
            resource.set(place, _in_order(resource, place, conflict["ListKey"], fragment.value))
        else:
            resource.overwrite(place, fragment.value)
    elif path.segments:
        raise EngineError(f"{info['ResourceType']} {info['ResourceName']} is no longer in the unit")
    else:
        unit.add(fragment.value)
    return unit.written()


def local_value(config: Config, conflict: Conflict) -> str | None:
    """What the text holds at the conflict's place today, in the form of `Local`. None if it holds nothing there."""
    info = conflict["Resource"]
    try:
        resource = Unit(config, {}).named(info["ResourceType"], info["ResourceName"])
    except EngineError:
        return None
    path = parse_path(conflict["Path"]) if conflict["Path"] else Path(())
    for match in find(resource.data, path, nulls=True) if resource else ():
        if conflict["Reason"] == BOTH_REORDERED and isinstance(match.value, list):
            return to_yaml([as_text(e.get(conflict["ListKey"])) for e in match.value if isinstance(e, dict)])
        return to_yaml(match.value)
    return None


def is_moot(config: Config, conflict: Conflict) -> bool:
    """Whether the text has meanwhile come to agree with upstream there."""
    try:
        taken = take_upstream(config, conflict)
    except EngineError:
        return False
    return same(taken.document.roots, config.document.roots)


def _place_for(resource: DraftResource, path: Path) -> Place:
    last = path.segments[-1] if path.segments else None
    if last and last.kind == "select":
        for place, elements, _ in find_or_make(resource.data, Path(path.segments[:-1])):
            index = select(elements, last.name, last.value)
            if isinstance(elements, list | None):
                return (*place, len(elements or ()) if index is None else index)
    else:
        for match in find_or_make(resource.data, path, untyped=resource.untyped):
            return match.place
    raise resource.error((), "the place of this change is no longer in the unit")


def _in_order(resource: DraftResource, place: Place, field: str, keys: list[str]) -> list[Value]:
    """Put the elements that upstream has into upstream's order. Local elements keep their positions."""
    elements = resource.get(place)
    if not isinstance(elements, list):
        raise resource.error(place, "this is no longer a list")
    rank = {key: position for position, key in enumerate(keys)}
    ranks = {
        i: rank[key] for i, e in enumerate(elements) if isinstance(e, dict) and (key := as_text(e.get(field))) in rank
    }
    moved = dict(zip(ranks, sorted(ranks, key=ranks.__getitem__), strict=True))
    return [resource.portable((*place, moved.get(index, index))) for index in range(len(elements))]
