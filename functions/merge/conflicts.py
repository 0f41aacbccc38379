"""Changes that a merge held back, and how to take one after all."""

from collections.abc import Hashable
from typing import NotRequired, TypedDict

from functions.api import ResourceInfo
from functions.errors import EngineError
from functions.formats.yaml.dump import to_yaml
from functions.merge.clashes import BOTH_CHANGED, BOTH_REORDERED, Clash, only
from functions.merge.namesakes import Namesake, Namesakes
from functions.merge.order import among, order
from functions.merge.rewrites import HeldBack, respelled
from functions.merge.trees import Setting, TreeMerge, ValueVersions
from functions.merge.writing import MergeWriter
from functions.model.config import Config
from functions.model.draft import DraftResource, Unit
from functions.model.matching import find, find_or_make, select
from functions.model.resource import Resource
from functions.mutations.fragments import read_fragment
from functions.mutations.keyed import ABSENT
from functions.paths import Path, parse_path
from functions.toolchains.kubernetes.types import group_and_kind
from functions.values import Place, Value, as_text, canonical, same


class Conflict(TypedDict):
    """The values are YAML text, or None where that side lacks one. For BothReordered they are lists of keys."""

    Reason: str
    Resource: ResourceInfo  # as it is named locally
    Path: str  # empty for the whole resource
    Base: str | None
    Upstream: str | None
    Local: str | None
    ListKey: str  # for BothReordered, the field that the keys are of
    Fields: NotRequired[list[str]]  # the conflict is about these keys of the map, and the values show no others
    # Only parts of the value clash. Local and Upstream both hold the rest as merged, and differ in those parts.
    Partial: NotRequired[bool]
    Namesake: NotRequired[Namesake]  # which one, where several resources may have this name
    AsWritten: NotRequired[bool]  # a tag, quoting or repeat differs, so each value is a string of source text


def recorded(clash: Clash, resource: Resource, namesake: Namesake | None) -> Conflict:
    base, theirs, ours = (None if v is ABSENT else to_yaml(v) for v in (clash.base, clash.theirs, clash.ours))
    conflict: Conflict = {
        "Reason": clash.reason,
        "Resource": resource.info(),
        "Path": clash.path,
        "Base": base,
        "Upstream": theirs,
        "Local": ours,
        "ListKey": clash.list_key,
    }
    if clash.fields:
        conflict["Fields"] = [*clash.fields]
    if clash.partial:
        conflict["Partial"] = True
    if namesake:
        conflict["Namesake"] = namesake
    return conflict


def with_written(conflicts: list[Conflict], held_back: list[HeldBack]) -> list[Conflict]:
    """Add one for each field that has none yet. For a repeated key it replaces the other, which shows only one use."""
    known = {(canonical(each["Resource"]), each["Path"]): index for index, each in enumerate(conflicts)}
    found = [*conflicts]
    for resource, path, base, theirs, ours, is_repeated in held_back:
        conflict = recorded(Clash(BOTH_CHANGED, path, base or ABSENT, theirs, ours), resource, None)
        conflict["AsWritten"] = True
        if (index := known.get((canonical(resource.info()), path))) is None:
            found.append(conflict)
        elif is_repeated:
            found[index] = {**found[index], **conflict}
    return found


def subject(conflict: Conflict) -> Hashable:
    """Equal for two conflicts of which the newer replaces the older. Partial ones may be about different parts."""
    info, namesake = conflict["Resource"], conflict.get("Namesake")
    is_absent = not conflict["Path"] and conflict["Local"] is None
    which = namesake["Marks"] if namesake and namesake["Count"] + is_absent > 1 else None
    part = conflict["Upstream"] if conflict.get("Partial") else conflict.get("Fields")
    return info["ResourceType"], info["ResourceName"], conflict["Path"], canonical([which, part])


def take_upstream(config: Config, conflict: Conflict) -> Config:
    """Settle a conflict in upstream's favour, in a text that may have moved on. EngineError if its place is gone."""
    unit = Unit(config, {})
    if _is_of_order(conflict):
        raise EngineError("the lines stand in another order upstream, so move them by hand")
    info, wanted = conflict["Resource"], _value(unit, conflict["Upstream"])
    resource, path = _resource(unit, conflict), _path(conflict)
    if resource and conflict.get("AsWritten"):
        texts = {(*resource.place, *match.place): wanted for match in find(resource.data, path, nulls=True)}
        if taken := respelled(config, texts):
            return taken
        raise EngineError(f"{conflict['Path']} is not written in one piece, so take upstream's text by hand")
    if wanted is ABSENT:
        if resource and not path.segments:
            unit.remove(resource)
        elif resource:
            for match in find(resource.data, path, nulls=True):
                resource.delete(match.place)
    elif resource:
        _take_at(unit, resource, _place_for(resource, path), conflict, wanted)
    elif path.segments:
        raise EngineError(f"{info['ResourceType']} {info['ResourceName']} is no longer in the unit")
    else:
        unit.add(wanted)
    return unit.written()


def local_value(config: Config, conflict: Conflict) -> str | None:
    """What the text holds at the conflict's place today, in the form of `Local`. None if it holds nothing there."""
    unit = Unit(config, {})
    if _is_of_order(conflict):
        return to_yaml(among(order(config), _value(unit, conflict["Upstream"])))
    try:
        resource = _resource(unit, conflict)
    except EngineError:
        return None
    found = _value_at(resource, conflict) if resource else None
    # An unchanged value must compare equal to `Local`, even if the text has its keys in another order.
    return conflict["Local"] if same(_value(unit, found), _value(unit, conflict["Local"])) else found


def is_moot(config: Config, conflict: Conflict) -> bool:
    """Whether the text has meanwhile come to agree with upstream there."""
    if _is_of_order(conflict):
        wanted = _value(Unit(config, {}), conflict["Upstream"])
        return among(order(config), wanted) == among(wanted, order(config))
    if conflict.get("AsWritten"):
        return local_value(config, conflict) == conflict["Upstream"]
    try:
        taken = take_upstream(config, conflict)
    except EngineError:
        return False
    return same(taken.document.roots, config.document.roots)


def _is_of_order(conflict: Conflict) -> bool:
    return conflict["Reason"] == BOTH_REORDERED and not conflict["Path"] and "AsWritten" in conflict


def _path(conflict: Conflict) -> Path:
    return parse_path(conflict["Path"]) if conflict["Path"] else Path(())


def _value(unit: Unit, text: str | None) -> Value:
    return ABSENT if text is None else read_fragment(text, unit.toolchain).value


def _value_at(resource: Resource, conflict: Conflict) -> str | None:
    for match in find(resource.data, _path(conflict), nulls=True):
        if conflict.get("AsWritten") and (written := resource.document.written.get((*resource.place, *match.place))):
            return to_yaml(written.text)
        if conflict["Reason"] == BOTH_REORDERED and isinstance(match.value, list):
            return to_yaml([as_text(e.get(conflict["ListKey"])) for e in match.value if isinstance(e, dict)])
        return to_yaml(only(tuple(conflict.get("Fields", ())), match.value))
    return None


def _resource(unit: Unit, conflict: Conflict) -> DraftResource | None:
    """None if it is not in the text, and EngineError if it may be one of several."""
    info, namesake = conflict["Resource"], conflict.get("Namesake")
    resource_type, name = info["ResourceType"], info["ResourceName"]
    found = [r for r in unit.of_type(resource_type) if r.short_name == info["ResourceNameWithoutScope"]]
    if namesake is None:
        twins = [resource for resource in found if resource.name == name]
        fitting = [r for r in twins if _value_at(r, conflict) == conflict["Local"]] if len(twins) > 1 else []
        return fitting[0] if len(fitting) == 1 else unit.named(resource_type, name)
    if (position := Namesakes(found).find(namesake)) is not None:
        return found[position]
    if len(found) < namesake["Count"] or (not conflict["Path"] and conflict["Local"] is None):
        return None
    raise EngineError(f"{resource_type} {name} has changed too much to tell it from the others of that name")


def _take_at(unit: Unit, resource: DraftResource, place: Place, conflict: Conflict, wanted: Value) -> None:
    present, fields = resource.get(place), tuple(conflict.get("Fields", ()))
    if fields and not isinstance(present, dict):
        raise resource.error(place, "the place of this change is no longer in the unit")
    if conflict["Reason"] == BOTH_REORDERED:
        resource.set(place, _in_order(resource, place, conflict["ListKey"], wanted))
        return
    kept = _value(unit, conflict["Local"])
    if conflict.get("Partial") and present is not None and not same(kept, only(fields, present)):
        # Apply only the difference between the two outcomes, so that edits made since then stay.
        setting = Setting(group_and_kind(resource.type)[1], blocks=unit.toolchain.name == "OpenTofu/HCL")
        tree = TreeMerge(setting, theirs_win=True)
        merged = tree.merge(ValueVersions(conflict["Path"], kept, wanted, present, place, place))
        MergeWriter(resource, tree).write(place, present, merged)
    elif fields:
        resource.set(place, {key: value for key, value in present.items() if key not in fields} | wanted)
    else:
        resource.overwrite(place, wanted)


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
