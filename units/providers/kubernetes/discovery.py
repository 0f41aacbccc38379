"""Listing a cluster's objects, one page at a time."""

from collections.abc import Iterator

from functions.toolchains.kubernetes.namespaces import SYSTEM
from functions.values import Value, lookup
from units.providers.kubernetes import ownership
from units.providers.kubernetes.catalog import ServedKind
from units.providers.kubernetes.client import ApiError, Client, ReplyTooLong
from units.providers.records import Json, Query

PAGE_SIZE = 250
_MADE_BY_THE_CLUSTER = {("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default"), ("ServiceCIDR", "kubernetes")}
_RECORDS = {"Event", "Endpoints", "EndpointSlice", "Lease", "ControllerRevision", "Node", "CSINode", "IPAddress"}


def option(query: Query, name: str) -> bool:
    return query.get("Options", {}).get(name) in (True, "true")


def is_wanted(kind: ServedKind, query: Query) -> bool:
    """Whether to list this kind, for a query that has no ResourceTypes."""
    named = [*_included(query, "kind"), *(name.rpartition("/")[2] for name in _included(query, "resource_type"))]
    if named:
        return kind.listable and kind.name in named
    custom = "." in kind.group and not kind.group.endswith(".k8s.io")
    return (
        kind.listable
        and kind.name not in _RECORDS
        and (kind.namespaced or option(query, "include_cluster"))
        and (not custom or option(query, "include_custom"))
    )


def objects(client: Client, kind: ServedKind, config: Json, query: Query) -> Iterator[Value]:
    namespaces = [config["namespace"]] if config.get("namespace") else _included(query, "metadata.namespace")
    selectors = {"labelSelector": config.get("label_selector", ""), "fieldSelector": config.get("field_selector", "")}
    # Asking by namespace also serves credentials that may not list the whole cluster.
    for namespace in namespaces if namespaces and kind.namespaced else [""]:
        for item in _paged(client, kind.path(namespace), selectors):
            body = {"apiVersion": kind.api_version, "kind": kind.name, **item}
            if option(query, "include_system") or not _is_system(body, namespaces):
                yield body


def _included(query: Query, path: str) -> list[str]:
    for found in query.get("Filters", ()):
        if found.get("Type") == path and found.get("Operator", "include") in ("include", "equals"):
            return list(dict.fromkeys(found.get("Values", ())))
    return []


def _is_system(body: Value, asked_for: list[str]) -> bool:
    metadata = body["metadata"]
    namespace = metadata["name"] if body["kind"] == "Namespace" else metadata.get("namespace")
    return (
        (namespace in SYSTEM and namespace not in asked_for)
        or (body["kind"], metadata["name"]) in _MADE_BY_THE_CLUSTER
        or any(owner.get("controller") for owner in metadata.get("ownerReferences", ()))
        or (bool(ownership.entries(body)) and not ownership.authors(body))  # such as a StatefulSet's claims
        or metadata.get("annotations", {}).get("apf.kubernetes.io/autoupdate-spec") == "true"
        or "kubernetes.io/bootstrapping" in metadata.get("labels", ())
        or any(entry.get("manager") == "kube-apiserver" for entry in metadata.get("managedFields", ())[:1])
    )


def _paged(client: Client, path: str, selectors: dict[str, str]) -> Iterator[Value]:
    token, size = "", PAGE_SIZE
    while True:
        try:
            page = client.request("GET", path, **{**selectors, "limit": str(size), "continue": token})
        except ReplyTooLong:
            if size == 1:
                raise
            size = max(size // 8, 1)  # a page is counted in objects, and each can be over a megabyte
            continue
        except ApiError as error:
            # An expired token comes with another, which goes on from the same place in newer data.
            replacement = lookup(error.status, ("metadata", "continue"))
            if error.code != 410 or replacement in (None, "", token):
                raise
            token = replacement
            continue
        yield from page.get("items") or ()
        if not (token := lookup(page, ("metadata", "continue"))):
            return
