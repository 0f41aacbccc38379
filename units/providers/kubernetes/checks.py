"""What can be known of a resource before it is applied, from its text and from dry runs."""

import json
from collections.abc import Iterator, Sequence

from functions.model.resource import Resource
from functions.toolchains.kubernetes.types import CRD, NAMESPACE, SERVICE_ACCOUNT
from functions.values import Fault, Value, leaves, lookup
from units.providers.kubernetes import secrets
from units.providers.kubernetes.catalog import group_of, is_segment
from units.providers.kubernetes.client import ApiError
from units.providers.records import Json


def text_faults(body: Json) -> Iterator[Fault]:
    version, namespace = body.get("apiVersion"), lookup(body, ("metadata", "namespace"))
    if not (isinstance(version, str) and all(map(is_segment, version.split("/", 1)))):
        yield ("apiVersion",), "must be a version, or a group and a version"
    if not isinstance(body.get("kind"), str):
        yield ("kind",), "is required"
    if not is_segment(lookup(body, ("metadata", "name"))):
        yield ("metadata", "name"), "must be a string of 1 to 253 characters, without /, %, ? or #"
    if namespace not in (None, "") and not is_segment(namespace):
        yield ("metadata", "namespace"), "is not a valid namespace"
    for place, value in leaves(body):
        try:
            json.dumps([place, value], allow_nan=False, ensure_ascii=False).encode()
        except ValueError:
            yield place, "cannot be written as JSON"
            return
    yield from secrets.faults(body)


def defines(definition: Json, body: Json) -> bool:
    defined = lookup(definition, ("spec", "group")), lookup(definition, ("spec", "names", "kind"))
    return defined == (group_of(str(body.get("apiVersion"))), body.get("kind"))


def awaited(error: ApiError, others: Sequence[Resource]) -> Resource | None:
    """The resource of the unit whose absence the server complains of."""
    if error.code in (403, 404) and "not found" in error.message:
        for other in others:
            kind, name = other.type.rpartition("/")[2].lower(), lookup(other.data, ("metadata", "name"))
            if any(f'{kind}{ending} "{name}"' in error.message for ending in ("", "s", "s.rbac.authorization.k8s.io")):
                return other
    return None


def needs(body: Json, namespace: str, other_type: str, other: Value) -> bool:
    """Whether the other is the body's definition, namespace, service account or role, and so must exist first."""
    if other_type == CRD:
        return defines(other, body)
    name = lookup(other, ("metadata", "name"))
    if other_type == NAMESPACE:
        return bool(name == namespace and body.get("kind") not in ("Namespace", "CustomResourceDefinition"))
    if other_type == SERVICE_ACCOUNT:
        return bool(lookup(body, ("spec", "serviceAccountName")) == name)
    return (lookup(body, ("roleRef", "kind")), lookup(body, ("roleRef", "name"))) == (other.get("kind"), name)
