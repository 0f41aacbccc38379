"""Live objects without the server's bookkeeping, and as the text that a person would have written."""

import json
import re
from copy import deepcopy

from functions.values import Value, lookup
from units.providers.kubernetes import ownership
from units.providers.kubernetes.catalog import group_of
from units.providers.kubernetes.defaults import without_defaults

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_BOOKKEEPING = {
    *("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"),
    *("deletionTimestamp", "deletionGracePeriodSeconds"),
}
_NOTES = {LAST_APPLIED, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"}
_CLIENT_SIDE = "kubectl-client-side-apply"
# Programs that write what people asked for, and programs that add to an object by themselves.
_DEPLOYERS = re.compile(r"hedgerow/|kubectl|helm|argocd|kustomize|flux|terraform|pulumi|kapp|fleet", re.IGNORECASE)
_CONTROLLERS = re.compile(
    r"controller|operator|injector|provisioner|reconciler|autoscaler|cert-manager|kube-apiserver"
    r"|\A(manager|rancher|agent|keda|glbc|istiod|pilot-discovery|reloader|calico|multus)\Z",
    re.IGNORECASE,
)
# What the cluster adds, which has to be told by name where managedFields does not say who wrote it.
_CLUSTER_NOTES = re.compile(r"(pv|volume|volume\.beta)\.kubernetes\.io/|batch\.kubernetes\.io/job-tracking")
_JOB_LABELS = {f"{prefix}{name}" for prefix in ("", "batch.kubernetes.io/") for name in ("controller-uid", "job-name")}
_ASSIGNED = {
    "v1/Service": {"clusterIPs", "ipFamilies", "healthCheckNodePort"},
    "v1/PersistentVolumeClaim": {"volumeName"},
    "v1/PersistentVolume": {"claimRef"},
    "v1/Pod": {"nodeName", "priority", "preemptionPolicy"},
}


def without_keys(mapping: Value, keys: set[str]) -> Value:
    return {key: value for key, value in mapping.items() if key not in keys}


def visible(body: Value) -> Value:
    """The object without managedFields, or the last-applied annotation, which repeats a Secret's values."""
    metadata = without_keys(body["metadata"], {"managedFields", "annotations"})
    if annotations := without_keys(body["metadata"].get("annotations") or {}, _NOTES):
        metadata["annotations"] = annotations
    return {**body, "metadata": metadata}


def settings_of(body: Value) -> Value:
    """What can be configured: no status and no bookkeeping."""
    return {**without_keys(body, {"status"}), "metadata": without_keys(visible(body)["metadata"], _BOOKKEEPING)}


def is_named_like_a_controller(manager: str) -> bool:
    return bool(_CONTROLLERS.search(manager)) and not _DEPLOYERS.search(manager)


def writers(body: Value) -> list[str]:
    """The managers whose fields an import keeps: no controllers, unless controllers made the whole object."""
    authors, entries = ownership.authors(body), ownership.entries(body)
    reporting = {entry.get("manager", "") for entry in entries if entry.get("subresource") == "status"}
    reporting = {name for name in reporting if not _DEPLOYERS.search(name)}
    people = [name for name in authors if not (name in reporting or is_named_like_a_controller(name))]
    # Someone who has only labelled a controller's object is not its author.
    content = [set(ownership.field_set(body, names)) - {"f:metadata"} for names in (people, authors)]
    return people if people and (content[0] or not content[1]) else authors


def as_written(body: Value) -> Value:
    """The fields that the object's authors wrote, without the defaults that managedFields lists as theirs."""
    fields = _written_fields(body)
    written = ownership.owned(settings_of(body), fields) if fields else _less_assigned(settings_of(body))
    names = {key: body["metadata"][key] for key in ("name", "namespace") if key in body["metadata"]}
    metadata = {key: value for key, value in written.get("metadata", {}).items() if value}
    whole = {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": {**names, **metadata}}
    return without_defaults(whole | without_keys(written, set(whole)), group_of(body["apiVersion"]))


def _written_fields(body: Value) -> Value:
    """Empty if managedFields cannot tell: it is missing, or names the fields of another API version."""
    managers = writers(body)
    entries = [e for e in ownership.entries(body) if e.get("manager", "") in managers and not e.get("subresource")]
    if any(entry.get("apiVersion") != body["apiVersion"] for entry in entries):
        return {}
    if applied := _last_applied(body):
        entries = [
            {**e, "fieldsV1": _named_in(applied, e.get("fieldsV1", {}))} if e.get("manager") == _CLIENT_SIDE else e
            for e in entries
        ]
    return ownership.field_set({"metadata": {"managedFields": entries}}, managers)


def _last_applied(body: Value) -> Value:
    """The file that kubectl applied, which tells its fields from any default, also those of a custom resource."""
    try:
        applied = json.loads(lookup(body, ("metadata", "annotations", LAST_APPLIED)) or "")
    except (ValueError, RecursionError):
        return None
    # A Secret's stringData is stored, and owned, as data.
    return applied if lookup(applied, ("apiVersion",)) == body["apiVersion"] and body["kind"] != "Secret" else None


def _named_in(value: Value, fields: Value) -> Value:
    """The part of a field set that the value spells out."""
    if not (fields and isinstance(value, dict | list)):
        return fields
    kept: Value = {".": {}}
    for name, inner in fields.items():
        if name.startswith("f:") and isinstance(value, dict):
            if name[2:] in value:
                kept[name] = _named_in(value[name[2:]], inner)
        elif name.startswith("k:"):  # a part of an element's key, such as a port's protocol, may be a default itself
            key, items = json.loads(name[2:]), (item for item in value if isinstance(item, dict))
            fits = [item for item in items if all(item.get(part, text) == text for part, text in key.items())]
            kept[name] = _named_in(fits[0], inner) if len(fits) == 1 else inner
        else:
            kept[name] = inner
    return kept


def _less_assigned(body: Value) -> Value:
    body, kind = deepcopy(body), f"{body['apiVersion']}/{body['kind']}"
    metadata, spec = without_keys(body["metadata"], {"finalizers", "ownerReferences"}), body.get("spec")
    metadata["annotations"] = {k: v for k, v in metadata.get("annotations", {}).items() if not _CLUSTER_NOTES.match(k)}
    if kind == "v1/Service":
        if spec.get("clusterIP") != "None":
            spec.pop("clusterIP", None)
        if spec.get("ipFamilyPolicy") == "SingleStack":
            del spec["ipFamilyPolicy"]
    elif kind == "batch/v1/Job" and not spec.get("manualSelector"):
        spec.pop("selector", None)
        for holder in (metadata, spec["template"]["metadata"]):
            if labels := without_keys(holder.pop("labels", {}), _JOB_LABELS):
                holder["labels"] = labels
    if kind in _ASSIGNED:
        body["spec"] = without_keys(spec, _ASSIGNED[kind])
    return {**body, "metadata": metadata}
