"""What is lost with an object. A Namespace takes all that is in it, and a definition every object of its kind."""

from collections.abc import Iterator

from functions.values import Value, lookup
from units.providers.keeping import keep_policy
from units.providers.kubernetes import cleaning, ownership
from units.providers.kubernetes.catalog import ServedKind, group_of
from units.providers.kubernetes.client import ApiError, Client
from units.providers.kubernetes.cluster import ClusterProvider
from units.providers.kubernetes.naming import ANY_OBJECT, IDENTITY, identity_values
from units.providers.records import Json
from units.providers.resources import Contents

_METADATA_ONLY = "json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_RECORDS = {"Event", "Endpoints", "EndpointSlice", "Lease"}
_IN_EVERY_NAMESPACE = {("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")}


def contains(holder: Json, identity: Json) -> bool:
    if _is_namespace(holder):
        return bool(identity.get("namespace") == holder["metadata"]["name"])
    return _is_definition(holder) and _defined(holder) == (identity.get("group"), identity.get("kind"))


def contents(provider: ClusterProvider, holder: Json, warnings: list[str]) -> Contents:
    """What people have put into the object, without what controllers keep up to date."""
    written = ownership.owned(cleaning.settings_of(holder), ownership.field_set(holder, ownership.authors(holder)))
    namespace = holder["metadata"]["name"] if _is_namespace(holder) else ""
    others, kept, unmanaged = [], [], []
    unseen: list[str] = []
    for kind in _kinds_inside(provider, holder, unseen):
        try:
            for item in _listed(provider.client, kind.path(namespace)):
                metadata = item["metadata"]
                if metadata.get("uid") in provider.ids or _follows_another(kind, metadata):
                    continue
                name = f"{kind.name} {'/'.join(filter(None, (metadata.get('namespace'), metadata['name'])))}"
                others.append(name)
                # Another unit's objects may be destroyed first, in the same run. That must not make this plan stale.
                values = identity_values({**item, "apiVersion": kind.api_version, "kind": kind.name})
                if not provider.options.claims.rival(IDENTITY.identity(ANY_OBJECT, values), metadata.get("uid", "")):
                    unmanaged.append(name)
                if keep_policy(item):
                    kept.append(name)
        except ApiError:
            unseen.append(kind.name)
    if unseen:
        sample = ", ".join(unseen[:5]) + (" and more" if len(unseen) > 5 else "")
        warnings.append(
            f"Not all that it holds could be listed ({sample}). That is deleted too, even if marked to keep."
        )
    if with_claims := lookup(holder, ("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")) == "Delete":
        warnings.append("Its PersistentVolumeClaims are deleted with it, as its retention policy says.")
    lost = [cleaning.without_keys(written, {"metadata"}), sorted(unmanaged)]
    return Contents(lost, sorted(others), sorted(kept), guarded=with_claims)


def _is_namespace(body: Json) -> bool:
    return (body["apiVersion"], body["kind"]) == ("v1", "Namespace")


def _is_definition(body: Json) -> bool:
    return (group_of(body["apiVersion"]), body["kind"]) == ("apiextensions.k8s.io", "CustomResourceDefinition")


def _defined(definition: Json) -> tuple[str, str]:
    return definition["spec"]["group"], definition["spec"]["names"]["kind"]


def _follows_another(kind: ServedKind, metadata: Json) -> bool:
    controlled = any(owner.get("controller") for owner in metadata.get("ownerReferences") or ())
    return controlled or (kind.name, metadata["name"]) in _IN_EVERY_NAMESPACE or "deletionTimestamp" in metadata


def _kinds_inside(provider: ClusterProvider, holder: Json, unseen: list[str]) -> list[ServedKind]:
    if _is_definition(holder):
        served = provider.catalog.any_version(*_defined(holder))
        return [served] if served else []
    kinds: dict[tuple[str, str], ServedKind] = {}
    for version in provider.catalog.versions() if _is_namespace(holder) else ():
        try:
            for kind in provider.catalog.kinds(version).values():
                if kind.namespaced and kind.listable and kind.name not in _RECORDS:
                    kinds.setdefault((kind.group, kind.name), kind)
        except ApiError:
            unseen.append(version)
    return [*kinds.values()]


def _listed(client: Client, path: str) -> Iterator[Value]:
    params = {"limit": "250"}
    while True:
        page = client.request("GET", path, None, "json", _METADATA_ONLY, **params)
        yield from page.get("items") or ()
        if not (token := lookup(page, ("metadata", "continue"))):
            return
        params["continue"] = token
