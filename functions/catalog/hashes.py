"""The function that stamps resources with a hash of their content."""

import hashlib
from collections.abc import Iterable

from more_itertools import map_reduce

from functions.catalog.common import UserPath, builtin
from functions.model.attributes import Attribute, at_path, in_group
from functions.model.draft import DraftResource, Unit
from functions.model.registry import reference_group
from functions.model.toolchain import HASH_FIELD
from functions.paths import Path, format_path
from functions.toolchains.kubernetes.pods import pods
from functions.toolchains.kubernetes.types import CONFIG_MAP, SECRET, group_and_kind
from functions.values import Place, as_text

_MOUNTED = (CONFIG_MAP, SECRET)
# Their pods start afresh anyway, or do not follow their template, which a Job cannot even change.
_NOT_ROLLED = ("Pod", "PodTemplate", "Job", "CronJob", "ReplicaSet", "ReplicationController")


@builtin()
def set_hash(unit: Unit, path: UserPath) -> None:
    """Write a hash of the values at a path into each resource that has any. HCL has no place for it.

    In Kubernetes it is the annotation confighub.com/Hash. The hash of a ConfigMap or a Secret also goes on the pod
    templates in the unit that use it, so that their pods restart when it changes.
    """
    if not (place := unit.toolchain.context_places.get(HASH_FIELD)):
        unit.warn(f"{unit.toolchain.name} has no place for a hash.")
        return
    # The templates come before the other resources, whose own hash may cover them.
    if stamped := [each for each in unit.resources if each.type in _MOUNTED and _stamp(unit, each, path, place)]:
        _stamp_templates(unit, stamped, place)
    for resource in unit.resources:
        if resource.type not in _MOUNTED:
            _stamp(unit, resource, path, place)


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:10]


def _stamp(unit: Unit, resource: DraftResource, path: Path, place: Place) -> bool:
    found = [each for each in at_path(unit, [resource], path) if each.place != place]
    for each in found:
        if each.place == place[: len(each.place)]:
            raise resource.error(each.place, "the hash is kept in here, so it would change itself; name what is inside")
    if found:
        found.sort(key=lambda each: format_path(each.place))
        Attribute(resource, place).write(_digest(as_text(each.value) for each in found))
    return bool(found)


def _stamp_templates(unit: Unit, stamped: list[DraftResource], place: Place) -> None:
    """A template gets one hash for all that it uses, also for those that were hashed by another call."""
    hashes = {(each.type, each.name): each.get(place) for each in (*unit.config.resources, *stamped)}
    fresh = {(each.type, each.name) for each in stamped}
    references = ((kind, each) for kind in _MOUNTED for each in in_group(unit, reference_group(kind)))
    by_resource = map_reduce(references, lambda reference: reference[1].resource)
    for resource, pod in pods(unit):
        if group_and_kind(resource.type)[1] in _NOT_ROLLED or pod[-2:] != ("template", "spec"):
            continue
        scope = resource.name.removesuffix(resource.short_name)
        inside = by_resource.get(resource, [])
        used = {(kind, scope + as_text(each.value)) for kind, each in inside if each.place[: len(pod)] == pod}
        if used & fresh:
            known = [as_text(hashes[key]) for key in sorted(used) if hashes.get(key)]
            Attribute(resource, (*pod[:-1], *place)).write(known[0] if len(known) == 1 else _digest(known))
