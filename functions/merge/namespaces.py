"""Where a clone has moved a namespace, move what upstream adds in it too."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from functions.model.attributes import in_group
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.resource import Resource
from functions.mutations.keyed import counterparts
from functions.toolchains.kubernetes.references import NAMESPACE_GROUP
from functions.toolchains.kubernetes.types import NAME_PLACE, NAMESPACE, NAMESPACE_PLACE, is_cluster_scoped
from functions.values import Place, is_placeholder


def namespace_of(resource: Resource) -> str | None:
    """Empty if the resource leaves it to the target, and None if it can have none. A Namespace is in itself."""
    if resource.type == NAMESPACE:
        return resource.short_name
    return None if is_cluster_scoped(resource) else str(resource.get(NAMESPACE_PLACE) or "")


def destinations(kept: Iterable[tuple[Resource, Resource, Collection[Place]]]) -> dict[str, set[str]]:
    """For each namespace of the base that the clone has left, where its resources went.

    `kept` has each resource in the base and in the clone, with the places that links wrote. A placeholder that a link
    filled has not moved: the link fills it in new resources too, and then keeps them up to date.
    """
    found: defaultdict[str, set[str]] = defaultdict(set)
    renamed = {}
    for old, ours, managed in kept:
        was, now = namespace_of(old), namespace_of(ours)
        if was is None or now is None:
            continue
        if ours.type == NAMESPACE:  # set-namespace leaves its name alone, so it counts only where nothing else does
            renamed[was] = {now}
        else:
            found[was].add(was if is_placeholder(was) and NAMESPACE_PLACE in managed else now)
    return {was: now for was, now in (renamed | found).items() if was not in now}


def follow_moves(theirs: Config, earlier: Mapping[int, Resource], moves: Mapping[str, str]) -> Config:
    """Upstream's text, with each mention of a moved namespace moved too, unless the `earlier` version had it."""
    unit = Unit(theirs, {})
    changed: dict[Resource, Collection[Place | None]] = {}
    for position, resource in enumerate(unit.resources):
        old = earlier.get(position)
        changed[resource] = {change.new_place for change in counterparts(old.data, resource.data)} if old else {()}
    for attribute in in_group(unit, NAMESPACE_GROUP):
        place, value = attribute.place, attribute.value if attribute.is_text else ""
        is_new = any(place[:depth] in changed[attribute.resource] for depth in range(len(place) + 1))
        if is_new and value and moves.get(value):
            attribute.write(moves[value])
    for position, resource in enumerate(unit.resources):
        was = namespace_of(theirs.resources[position])
        if position in earlier or was is None or was not in moves:
            continue
        if moves[was]:
            resource.set(NAME_PLACE if resource.type == NAMESPACE else NAMESPACE_PLACE, moves[was])
        else:
            resource.delete(NAMESPACE_PLACE)
    return unit.written()
