"""Which namespaces a unit owns, and the ways in which a text can mention one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from functions.formats.document import Document
from functions.model.resource import Resource
from functions.toolchains.kubernetes import types
from functions.values import Place, Value, leaves, lookup

SYSTEM = ("kube-system", "kube-public", "kube-node-lease")
SERVICE_HOST = re.compile(r"(?<![\w*-])(?P<service>[\w*-]+)\.(?P<namespace>[a-z0-9-]+)\.svc(?![\w-])")

_ACCESS_KINDS = ("Role", "RoleBinding")
_NAMESPACE_KEY = re.compile(r"(?i)namespace|^matchNames$|^kubernetes\.io/metadata\.name$")
_WORD = re.compile(r"[\w-]+")
_IN_TEXT = [
    re.compile(r"\.([a-z0-9-]+)\.(?:svc|pod)(?![\w-])"),
    re.compile(r"(?:serviceaccounts?:|/namespaces/|/ns/|\s-n\s+)([a-z0-9-]+)"),
    re.compile(r"""(?i:namespaces?)[\\"']{0,3}[=:!~ ]{1,4}[\\"'\[(]{0,4}([a-z0-9,|-]+)"""),
    re.compile(r"(?<![^\s=,\"'])([a-z0-9-]+)/[\w.-]+(?![^\s,\"':])"),  # namespace/name
    re.compile(r"(?<![\w.-])[a-z0-9-]+\.([a-z0-9-]+):\d"),  # service.namespace:port
    re.compile(r"//[a-z0-9-]+\.([a-z0-9-]+)(?![\w.-])"),
]
_SHORT_HOST = re.compile(r"(?<![\w-])([a-z0-9-]+)\.([a-z0-9-]+)(?![\w.-])")


class Holdings(NamedTuple):
    namespaces: set[str]  # those that the unit owns
    objects: set[tuple[str, str, str]]  # the kind, namespace and name of each resource


def holdings(resource: Resource) -> Holdings:
    """What the resource's unit held before the present function's edits."""
    return resource.unit_fact(_holdings)


def _holdings(document: Document) -> Holdings:
    """A unit owns the namespaces that it defines or has resources in.

    Roles and bindings count only if there is nothing else, as they are often put in other people's namespaces.
    """
    objects = {
        (str(data.get("kind")), str(lookup(data, types.NAMESPACE_PLACE) or ""), str(lookup(data, types.NAME_PLACE)))
        for data in types.objects_of(document)
    }
    owned = {name if kind == "Namespace" else space for kind, space, name in objects if kind not in _ACCESS_KINDS}
    return Holdings(owned - {""} or {space for _, space, _ in objects} - {"", *SYSTEM}, objects)


def is_foreign(resource: Resource, place: Place, namespace: str) -> bool:
    """Whether a field names a namespace that is not the unit's to move."""
    return namespace not in holdings(resource).namespaces or is_systems(resource, place, namespace)


def is_systems(resource: Resource, place: Place, namespace: str) -> bool:
    """Whether a field ties a binding to a role or an account that Kubernetes keeps in a namespace of its own."""
    if namespace not in SYSTEM or types.group_and_kind(resource.type)[0] != "rbac.authorization.k8s.io":
        return False
    beside = ("roleRef",) if place == types.NAMESPACE_PLACE else place[:-1]
    kind, name = (str(resource.get((*beside, key))) for key in ("kind", "name"))
    return kind in ("Role", "ServiceAccount") and (kind, namespace, name) not in holdings(resource).objects


def service_moves(resource: Resource, namespace: str, service: str) -> bool:
    """Whether a Service goes along with its namespace. Kubernetes' own, such as kubernetes.default, stay."""
    return namespace not in (*SYSTEM, "default") or ("Service", namespace, service) in holdings(resource).objects


def mentions(resource: Resource, wanted: set[str]) -> Iterator[tuple[Place, str]]:
    """Where a string seems to name one of these namespaces. This is a guess, fit only for a warning."""
    for place, value in leaves(resource.data):
        if not isinstance(value, str) or not (words := wanted.intersection(_WORD.findall(value))):
            continue
        if "openAPIV3Schema" not in place and place[-1] not in ("apiVersion", "image"):
            names = words if _holds_namespaces(resource, place) else words & _in_text(resource, value)
            yield from ((place, name) for name in sorted(names))


def _in_text(resource: Resource, text: str) -> set[str]:
    names = {name for pattern in _IN_TEXT for found in pattern.findall(text) for name in _WORD.findall(found)}
    held = holdings(resource).objects
    return names | {space for name, space in _SHORT_HOST.findall(text) if ("Service", space, name) in held}


def _holds_namespaces(resource: Resource, place: Place) -> bool:
    """Whether a value's surroundings say that it is a namespace: a selector, a kind, a key, a variable or a flag."""
    if "namespaceSelector" in place:
        return place[-1] != "key"
    if place[-1] == "name" and resource.get((*place[:-1], "kind")) == "Namespace":
        return True
    label: Value
    if isinstance(index := place[-1], str):
        if place == types.NAME_PLACE:
            return resource.type == types.NAMESPACE
        label = resource.get((*place[:-1], "name")) if index == "value" else index
    elif place[-2] in ("args", "command"):
        label = resource.get((*place[:-1], index - 1)) if index else ""
        return label == "-n" or (isinstance(label, str) and label.endswith(("-namespace", "-namespaces")))
    else:
        label = resource.get((*place[:-2], "key")) if place[-2] == "values" else place[-2]
    return isinstance(label, str) and bool(_NAMESPACE_KEY.search(label))
