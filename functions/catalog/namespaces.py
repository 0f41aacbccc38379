"""Functions on namespaces."""

import re
from collections import defaultdict
from functools import partial
from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.linking.needs import needs
from functions.model.attributes import Attribute, in_group, read_group
from functions.model.draft import DraftResource, Unit
from functions.model.registry import NEEDED_GROUP
from functions.paths import format_path
from functions.toolchains.kubernetes import namespaces
from functions.toolchains.kubernetes.references import NAMESPACE_GROUP, is_in_host, names_namespace
from functions.toolchains.kubernetes.types import NAME_PLACE, NAMESPACE, NAMESPACE_PLACE, TOOLCHAIN, is_cluster_scoped
from functions.values import PLACEHOLDER, Place, as_text, is_placeholder

_MOST_PLACES = 10  # in one warning


@builtin(TOOLCHAIN, group=NAMESPACE_GROUP)
def get_namespace(unit: Unit) -> list[AttributeValue]:
    """Read the fields that name a namespace, which are those that set-namespace sets."""
    return read_group(unit, NAMESPACE_GROUP)


@builtin(TOOLCHAIN, group=NAMESPACE_GROUP)
def set_namespace(
    unit: Unit,
    namespace_name: Annotated[str, Param("The namespace", example="shop")],
    old_namespace: Annotated[str, Param("Move only this namespace", example="staging")] = "",
) -> None:
    """Set every existing field that names a namespace. Namespace objects keep their names.

    With old-namespace, only that one moves, along with its Namespace object and its Services' host names. Warns when
    it moves what belongs to a namespace that the unit does not own, and where an old name seems to be left.
    """
    fields = _naming(unit, old_namespace) if old_namespace else in_group(unit, NAMESPACE_GROUP)
    # All are read before any is written, as two fields may be one YAML node.
    moves = [(field, as_text(field.value)) for field in fields]
    vacated = {old_namespace} if old_namespace else set()
    suspect = namespaces.is_systems if old_namespace else namespaces.is_foreign
    for field, old in moves:
        field.write(namespace_name)
        if old in ("", namespace_name) or is_placeholder(old):
            continue
        if old in namespaces.holdings(field.resource).namespaces:
            vacated.add(old)
        if suspect(field.resource, field.place, old):
            unit.warn(
                f"{field.resource}: {format_path(field.place)} was moved out of {old}, which this unit does not own. "
                "What it refers to may still be there."
                + ("" if old_namespace else " Give old-namespace to move one namespace only.")
            )
    if old_namespace:
        _move_hosts(unit, old_namespace, namespace_name)
        for field in _naming(unit, namespace_name):
            field.resource.visited = True
    if vacated := vacated - {namespace_name}:
        for resource in unit.resources:
            _warn_of_leftovers(unit, resource, vacated)


def _naming(unit: Unit, namespace: str) -> list[Attribute]:
    fields = [field for field in in_group(unit, NEEDED_GROUP) if names_namespace(field) and not is_in_host(field)]
    fields += [Attribute(resource, NAME_PLACE) for resource in unit.of_type(NAMESPACE)]
    return [field for field in fields if as_text(field.value) == namespace]


def _move_hosts(unit: Unit, old: str, new: str) -> None:
    def moved(resource: DraftResource, host: re.Match[str]) -> str:
        moves = host["namespace"] == old and namespaces.service_moves(resource, old, host["service"])
        return f"{host['service']}.{new}.svc" if moves else host[0]

    for field in filter(is_in_host, in_group(unit, NEEDED_GROUP)):
        whole = Attribute(field.resource, field.place)
        whole.write(namespaces.SERVICE_HOST.sub(partial(moved, field.resource), whole.value))


def _warn_of_leftovers(unit: Unit, resource: DraftResource, vacated: set[str]) -> None:
    left: defaultdict[str, list[Place]] = defaultdict(list)
    for place, name in namespaces.mentions(resource, vacated):
        left[name].append(place)
    for name, places in left.items():
        shown = ", ".join(map(format_path, places[:_MOST_PLACES]))
        more = f" and {len(places) - _MOST_PLACES} more" if len(places) > _MOST_PLACES else ""
        unit.warn(f"{resource} still seems to name the namespace {name}, at {shown}{more}.")


@builtin(TOOLCHAIN, group=NAMESPACE_GROUP)
def get_needed_namespaces(unit: Unit) -> list[AttributeValue]:
    """Read the fields that name a namespace and hold a placeholder."""
    return [need.report() for need in needs(unit, NAMESPACE_GROUP)]


@builtin(TOOLCHAIN)
def ensure_namespaces(unit: Unit) -> None:
    """Give each resource that has no namespace a placeholder for one, unless its type is cluster-scoped."""
    for resource in unit.resources:
        namespace = Attribute(resource, NAMESPACE_PLACE)
        if not is_cluster_scoped(resource):
            resource.visited = True
            if namespace.value in (None, ""):
                namespace.write(PLACEHOLDER)
