"""Find pod specs and their containers, by their shape, in any kind of resource."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from functions.model.draft import DraftResource, Unit
from functions.model.matching import find
from functions.model.registry import Shape, Site, Typed, path_with_arguments
from functions.toolchains.kubernetes.types import CONTAINER_LISTS, POD_SPECS, versionless
from functions.values import Place, Value, lookup

CHART_VALUES = ("values", "valuesObject")

# How the common types that run nothing begin. They are spared the search.
_PLAIN_TYPES = (
    *("v1/ConfigMap", "v1/Secret", "v1/Service", "v1/Namespace", "v1/PersistentVolume"),
    *("policy/", "autoscaling/", "rbac.authorization.k8s.io/", "networking.k8s.io/", "apiextensions.k8s.io/"),
)
# Schemas and policies' patterns describe pods without being any.
_DESCRIPTIONS = frozenset(("openAPIV3Schema", "pattern", "anyPattern", "fieldsV1"))
_SKIPPED_IN_RESOURCE = _DESCRIPTIONS | {"status", "metadata"}
_CONTAINER_FIELDS = ("env", "envFrom", "resources", "command", "args", "ports", "volumeMounts", "securityContext")
_FIXED = {versionless(resource_type): tuple(path.split(".")) for resource_type, path in POD_SPECS.items()}


@lru_cache(maxsize=1024)
def fixed_pod(resource_type: str) -> Place | None:
    """Where a built-in workload, in any API version, keeps its pod spec."""
    return _FIXED.get(versionless(resource_type))


def is_searched(resource: Typed) -> bool:
    return not (resource.type.startswith(_PLAIN_TYPES) or fixed_pod(resource.type))


def maps_in(resource: Typed) -> Iterable[tuple[Place, dict[str, Value]]]:
    """Each map that could say what a custom resource runs, parents first."""
    return maps_below(resource.data, ()) if is_searched(resource) else ()


def maps_below(node: Value, place: Place) -> Iterator[tuple[Place, dict[str, Value]]]:
    if isinstance(node, dict):
        yield place, node
    skipped = _SKIPPED_IN_RESOURCE if isinstance(node, dict) and "kind" in node else _DESCRIPTIONS
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(child, dict | list) and key not in skipped:
            yield from maps_below(child, (*place, key))


def has_containers(place: Place, node: dict[str, Value]) -> bool:
    for key in CONTAINER_LISTS:
        if isinstance(elements := node.get(key), list) and any(_is_container(place, each) for each in elements):
            return True
    return False


def _is_container(pod: Place, element: Value) -> bool:
    """An operator may supply the image itself, and Knative needs no name."""
    if not isinstance(element, dict):
        return False
    in_template = len(pod) > 1 and pod[-1] == "spec" and str(pod[-2]).lower().endswith("template")
    return "image" in element or ("name" in element and (in_template or any(f in element for f in _CONTAINER_FIELDS)))


def pod_places(resource: Typed) -> list[Place]:
    if pod := fixed_pod(resource.type):
        return [] if lookup(resource.data, pod) is None else [pod]
    return [place for place, node in maps_in(resource) if has_containers(place, node)]


POD_SPEC = Shape("any pod spec", lambda resource: map(Site, pod_places(resource)), POD_SPECS)


def pods(unit: Unit) -> Iterator[tuple[DraftResource, Place]]:
    """The pod specs that take a pod's own fields, which a mere list of extra containers does not."""
    for resource in unit.resources:
        for place in pod_places(resource):
            if is_whole(resource, place):
                yield resource, place


def is_whole(resource: Typed, pod: Place) -> bool:
    if fixed_pod(resource.type):
        return True
    if not isinstance(lookup(resource.data, (*pod, "containers")), list) or pod[-1:] == ("containerSet",):
        return False
    return pod[-1:] == ("spec",) or not any(key in CHART_VALUES for key in pod)


def containers(unit: Unit, name: str = "*") -> Iterator[tuple[DraftResource, Place]]:
    """Containers, init containers and ephemeral containers of this name, or all for `*`."""
    for resource in unit.resources:
        for pod in pod_places(resource):
            for kind in CONTAINER_LISTS:
                for match in find(resource.get(pod), path_with_arguments(f"{kind}.?name=%s", (name,))):
                    yield resource, pod + match.place
