"""Find pod specs and their containers, by their shape, in any kind of resource."""

from collections.abc import Iterator

from functions.model.draft import DraftResource, Unit
from functions.model.matching import find
from functions.model.registry import Shape, Site, Typed, path_with_arguments
from functions.toolchains.kubernetes.types import CONTAINER_LISTS, POD_SPECS
from functions.values import Place, Value

CHART_VALUES = ("values", "valuesObject")

# Built-in groups in which only the kinds of POD_SPECS run anything.
_PLAIN_GROUPS = ("v1/", "policy/", "autoscaling/", "rbac.authorization.k8s.io/", "networking.k8s.io/")
_DEFINITIONS = "apiextensions.k8s.io/"
# Schemas and policies' patterns describe pods without being any.
_DESCRIPTIONS = frozenset(("openAPIV3Schema", "pattern", "anyPattern", "fieldsV1"))
_SKIPPED_IN_RESOURCE = _DESCRIPTIONS | {"status", "metadata"}
_CONTAINER_FIELDS = ("env", "envFrom", "resources", "command", "args", "ports", "volumeMounts", "securityContext")


def maps_in(resource: Typed) -> Iterator[tuple[Place, dict[str, Value]]]:
    """Each map that could say what the resource runs, parents first."""
    if isinstance(resource.data, dict) and not resource.type.startswith((*_PLAIN_GROUPS, _DEFINITIONS)):
        yield from maps_below(resource.data, ())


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
    if resource.type in POD_SPECS:
        return [match.place for match in find(resource.data, path_with_arguments(POD_SPECS[resource.type], ()))]
    return [place for place, node in maps_in(resource) if has_containers(place, node)]


POD_SPEC = Shape("any pod spec", lambda resource: map(Site, pod_places(resource)), POD_SPECS)


def pods(unit: Unit) -> Iterator[tuple[DraftResource, Place]]:
    """The pod specs that take a pod's own fields, which a mere list of extra containers does not."""
    for resource in unit.resources:
        for place in pod_places(resource):
            if resource.type in POD_SPECS or _is_whole(resource, place):
                yield resource, place


def _is_whole(resource: DraftResource, pod: Place) -> bool:
    if not isinstance(resource.get((*pod, "containers")), list) or pod[-1:] == ("containerSet",):
        return False
    return pod[-1:] == ("spec",) or not any(key in CHART_VALUES for key in pod)


def containers(unit: Unit, name: str = "*") -> Iterator[tuple[DraftResource, Place]]:
    """Containers, init containers and ephemeral containers of this name, or all for `*`."""
    for resource in unit.resources:
        for pod in pod_places(resource):
            for kind in CONTAINER_LISTS:
                for match in find(resource.get(pod), path_with_arguments(f"{kind}.?name=%s", (name,))):
                    yield resource, pod + match.place
