"""Where Kubernetes keeps each kind of setting."""

import re
from collections.abc import Iterator

from functions.kubernetes import types
from functions.registry import ANY_TYPE, GENERAL_GROUP, Call, Entry, Exceptions, Registry, name_registry

# Looser than what the setters accept: whatever a file holds can be read and replaced.
_IMAGE = re.compile(r"(?P<uri>(?:[^@]*/)?[^:@/]*)(?P<reference>.*)")

_NAMESPACED_ONLY = Exceptions(types.is_cluster_scoped, types.CLUSTER_SCOPED)
NAMESPACE_FIELDS = (
    ((ANY_TYPE,), "metadata.namespace"),
    (types.BINDINGS, "subjects.*.namespace"),
    ((types.CRD,), "spec.conversion.webhook.clientConfig.service.namespace"),
    ((types.API_SERVICE,), "spec.service.namespace"),
    (("kustomize.toolkit.fluxcd.io/v1/Kustomization",), "spec.targetNamespace"),
    (("helm.toolkit.fluxcd.io/v2/HelmRelease",), "spec.chartRef.namespace"),
)


def build_registry() -> Registry:
    registry = name_registry(types.NAME_PLACE)
    _add_containers(registry)
    _add_metadata(registry)
    registry.add(("replicas", GENERAL_GROUP), types.SCALABLE, _pair("spec.replicas", "replicas", "replicas", "int"))
    return registry


def _pair(
    path: str, attribute: str, name: str, data_type: str = "string", accessor: re.Pattern[str] | None = None
) -> Entry:
    """An entry that the functions get-<name> and set-<name> visit."""
    return Entry(path, attribute, data_type, Call(f"get-{name}"), (Call(f"set-{name}"),), accessor)


def _container_lists() -> Iterator[tuple[tuple[str], str]]:
    for resource_type, pod in types.POD_SPECS.items():
        for name in types.CONTAINER_LISTS:
            yield (resource_type,), f"{pod}.{name}"


def _add_containers(registry: Registry) -> None:
    for owner, containers in _container_lists():
        named = f"{containers}.?name:container-name=%s"
        name = Entry(f"{containers}.*.name", "container-name", getter=Call("get-container-name"))
        for entry in (
            name,
            _pair(f"{named}.image", "container-image", "image"),
            _pair(f"{named}.image#uri", "container-repository-uri", "image-uri", accessor=_IMAGE),
            _pair(f"{named}.image#reference", "container-image-reference", "image-reference", accessor=_IMAGE),
        ):
            registry.add((entry.attribute, GENERAL_GROUP), owner, entry)
        registry.add(("env-value",), owner, _pair(f"{named}.env.?name:env-var=%s.value", "env-value", "env-var"))


def _add_metadata(registry: Registry) -> None:
    for name in ("label", "annotation"):
        entry = _pair(f"metadata.{name}s.@%s:{name}-key", f"{name}-value", name)
        registry.add((entry.attribute,), (ANY_TYPE,), entry)
    setter = Call("set-references-of-type", (("resource-type", types.NAMESPACE),))
    for owners, path in NAMESPACE_FIELDS:
        exceptions = _NAMESPACED_ONLY if ANY_TYPE in owners else None
        entry = Entry(path, "resource-name", setters=(setter,), exceptions=exceptions)
        registry.add(("namespace-name-reference", GENERAL_GROUP), owners, entry)
