"""Where Kubernetes keeps each kind of setting."""

import re
from dataclasses import replace

from functions.model.registry import (
    ANY_TYPE,
    DETAIL_GROUP,
    GENERAL_GROUP,
    ITSELF,
    NAME_GROUP,
    NEEDED_GROUP,
    SET_DEFAULT_NAMES,
    Call,
    Entry,
    Registry,
    Shape,
    getter_setter_entry,
    name_registry,
)
from functions.toolchains.kubernetes import types
from functions.toolchains.kubernetes.details import add_details
from functions.toolchains.kubernetes.disruption import add_disruption
from functions.toolchains.kubernetes.images import ANY_IMAGE, add_image
from functions.toolchains.kubernetes.pods import POD_SPEC
from functions.toolchains.kubernetes.references import add_references

# Selectors that must follow the app labels of the pods that they select.
APP_SELECTOR_GROUP = "app-selector"

# A list of hosts does not match, because a new domain would wipe out all but the first.
_HOST = re.compile(r"(?P<subdomain>[^.,]*)(?:\.(?P<domain>[^,]*))?$")

_HOSTS = {
    types.INGRESS: "spec.rules.*.host",
    types.SERVICE: "metadata.annotations.external-dns~1alpha~1kubernetes~1io/hostname",
}
_APP_LABELS = (
    ((NAME_GROUP, GENERAL_GROUP), (*types.APPS, "v1/Pod"), "metadata.labels"),
    ((NAME_GROUP, GENERAL_GROUP), types.APPS, "spec.selector.matchLabels"),
    ((NAME_GROUP, GENERAL_GROUP), types.APPS, "spec.template.metadata.labels"),
    ((APP_SELECTOR_GROUP,), (types.SERVICE,), "spec.selector"),
    ((APP_SELECTOR_GROUP,), ("policy/v1/PodDisruptionBudget",), "spec.selector.matchLabels"),
    ((APP_SELECTOR_GROUP,), ("networking.k8s.io/v1/NetworkPolicy",), "spec.podSelector.matchLabels"),
)


def build_registry() -> Registry:
    registry = name_registry(types.NAME_PLACE, types.versionless)
    _add_containers(registry)
    _add_metadata(registry)
    _add_hosts(registry)
    add_references(registry)
    add_details(registry)
    replicas = getter_setter_entry("spec.replicas", "replicas", "replicas", "int")
    registry.add(("replicas", GENERAL_GROUP, DETAIL_GROUP), types.SCALABLE, replicas)
    registry.add((GENERAL_GROUP,), (types.SERVICE,), Entry("spec.type", "service-type"))
    add_disruption(registry)
    return registry


def _add_containers(registry: Registry) -> None:
    owner = (POD_SPEC,)
    for containers in types.CONTAINER_LISTS:
        named = f"{containers}.?name:container-name=%s"
        name = Entry(f"{containers}.*.name", "container-name", getter=Call("get-container-name"))
        registry.add((name.attribute, GENERAL_GROUP), owner, name)
        for resource_type, pod in types.POD_SPECS.items():
            _add_image(registry, resource_type, f"{pod}.{named}.image")
        registry.add(("container-resources",), owner, Entry(f"{named}.resources", "container-resources", "JSON"))
        registry.add(
            ("env-value",), owner, getter_setter_entry(f"{named}.env.?name:env-var=%s.value", "env-value", "env-var")
        )
    _add_image(registry, ANY_IMAGE, ITSELF)


def _add_image(registry: Registry, owner: str | Shape, path: str) -> None:
    registry.add((NEEDED_GROUP,), (owner,), replace(add_image(registry, owner, path), getter=None))


def _add_metadata(registry: Registry) -> None:
    for name in ("label", "annotation"):
        entry = getter_setter_entry(f"metadata.{name}s.@%s:{name}-key", f"{name}-value", name)
        registry.add((entry.attribute,), (ANY_TYPE,), entry)
    for groups, owners, labels in _APP_LABELS:
        for key in ("app", "app~1kubernetes~1io/name"):
            registry.add(groups, owners, Entry(f"{labels}.{key}", "app-label", setters=(SET_DEFAULT_NAMES,)))


def _add_hosts(registry: Registry) -> None:
    for owner, path in _HOSTS.items():
        subdomain = getter_setter_entry(f"{path}#subdomain", "subdomain", "hostname-subdomain", accessor=_HOST)
        domain = getter_setter_entry(f"{path}#domain", "domain", "hostname-domain", accessor=_HOST)
        for entry in (getter_setter_entry(path, "hostname", "hostname"), subdomain, domain):
            registry.add((entry.attribute, GENERAL_GROUP), (owner,), entry)
        registry.add((NEEDED_GROUP,), (owner,), replace(domain, getter=None))
