"""Which fields the API server refuses to change, and how much a change to others disturbs what runs."""

from contextlib import suppress

from functions.errors import EngineError
from functions.model.registry import DISRUPTION, IMMUTABLE_GROUP, Entry, Exceptions, Registry
from functions.model.resource import Resource
from functions.toolchains.kubernetes import types
from functions.toolchains.kubernetes.quantity import parse_quantity
from functions.toolchains.kubernetes.types import CLAIM, STATEFUL_SET, VOLUME
from functions.values import Place, Value, as_text, same

_POD, _JOB = "v1/Pod", "batch/v1/Job"
_CONFIG = (types.CONFIG_MAP, types.SECRET)
_DATA = "data binaryData stringData"
_HOLDS_DATA = frozenset(map(types.versionless, (CLAIM, VOLUME, STATEFUL_SET, types.CRD, types.NAMESPACE)))

_Rows = tuple[tuple[str, tuple[str, ...], str], ...]  # a grade, types, and paths with spaces between them


def _in_spec(keys: str) -> str:
    return " ".join(f"spec.{key}" for key in keys.split())


# To change one of these is to delete the resource and make it again. Each row has the grade of that.
_IMMUTABLE: _Rows = (
    ("critical", (CLAIM,), _in_spec("accessModes dataSource dataSourceRef selector storageClassName volumeMode")),
    ("critical", (CLAIM,), _in_spec("volumeName resources.requests.storage")),
    ("critical", (VOLUME,), _in_spec("csi fc hostPath iscsi local nfs nodeAffinity volumeMode")),
    ("critical", (STATEFUL_SET,), "spec.volumeClaimTemplates"),
    ("critical", (types.CRD,), _in_spec("group names.kind names.plural scope")),
    ("high", types.APPS, "spec.selector"),
    ("high", (STATEFUL_SET,), _in_spec("podManagementPolicy serviceName")),
    ("high", (_JOB,), _in_spec("selector template completions completionMode backoffLimitPerIndex")),
    ("high", (_JOB,), _in_spec("managedBy podFailurePolicy successPolicy")),
    ("high", (_POD,), "spec"),
    ("high", (types.SERVICE,), _in_spec("clusterIP clusterIPs.0 healthCheckNodePort loadBalancerClass")),
    ("high", (types.SECRET,), "type"),
    ("high", ("v1/ResourceQuota",), "spec.scopes"),
    ("high", types.BINDINGS, "roleRef"),
    ("high", (types.INGRESS_CLASS,), "spec.controller"),
    ("high", ("storage.k8s.io/v1/StorageClass",), "parameters provisioner reclaimPolicy volumeBindingMode"),
    ("high", ("storage.k8s.io/v1/CSIDriver",), _in_spec("attachRequired volumeLifecycleModes")),
    ("high", ("scheduling.k8s.io/v1/PriorityClass",), "preemptionPolicy value"),
    ("high", ("node.k8s.io/v1/RuntimeClass",), "handler"),
    ("high", ("discovery.k8s.io/v1/EndpointSlice",), "addressType"),
)
_IN_PLACE: _Rows = (
    ("medium", (*types.APPS, "argoproj.io/v1alpha1/Rollout"), "spec.template"),
    ("medium", (_POD,), "spec.containers.*.image"),
    ("medium", (types.SERVICE,), _in_spec("ports selector type")),
    ("medium", (types.INGRESS,), _in_spec("defaultBackend ingressClassName rules tls")),
    ("medium", ("networking.k8s.io/v1/NetworkPolicy",), "spec"),
    ("low", types.SCALABLE, "spec.replicas"),
    ("low", ("autoscaling/v2/HorizontalPodAutoscaler", "policy/v1/PodDisruptionBudget", "batch/v1/CronJob"), "spec"),
    ("low", (CLAIM,), "spec.resources"),
    ("low", _CONFIG, _DATA),
)
_UNLESS_MARKED = Exceptions(lambda resource: resource.get(("immutable",)) is not True, ())

# What the API server fills in, by the last keys of the place.
_DEFAULTS: dict[Place, Value] = {
    ("spec", "podManagementPolicy"): "OrderedReady",
    ("spec", "volumeMode"): "Filesystem",
    ("spec", "completionMode"): "NonIndexed",
    ("spec", "attachRequired"): True,
    ("spec", "replicas"): 1,
    ("spec", "type"): "ClusterIP",
    ("roleRef", "apiGroup"): "rbac.authorization.k8s.io",
    ("type",): "Opaque",
    ("reclaimPolicy",): "Delete",
    ("volumeBindingMode",): "Immediate",
    ("preemptionPolicy",): "PreemptLowerPriority",
}
_KEPT_IF_LEFT_OUT = ("clusterIP", "clusterIPs", "healthCheckNodePort")
_OPEN_IN_POD = ("activeDeadlineSeconds", "schedulingGates")
_OPEN_WHILE_SUSPENDED = ("affinity", "nodeSelector", "schedulingGates", "tolerations")


def add_disruption(registry: Registry) -> None:
    for grade, owners, paths in _IMMUTABLE:
        for path in paths.split():
            registry.add((IMMUTABLE_GROUP, f"{DISRUPTION}-{grade}"), owners, Entry(path, IMMUTABLE_GROUP, "JSON"))
    for path in ("immutable", *_DATA.split()):
        entry = Entry(path, IMMUTABLE_GROUP, "JSON", exceptions=_UNLESS_MARKED)
        registry.add((IMMUTABLE_GROUP, f"{DISRUPTION}-high"), _CONFIG, entry)
    for grade, owners, paths in _IN_PLACE:
        for path in paths.split():
            registry.add((f"{DISRUPTION}-{grade}",), owners, Entry(path, f"{DISRUPTION}-{grade}", "JSON"))


def holds_data(resource: Resource) -> bool:
    return types.versionless(resource.type) in _HOLDS_DATA


def means_the_same(place: Place, old: Value, new: Value) -> bool:
    """Whether two different values are one to the API server: a default and nothing, or two spellings of an amount."""
    if old is None or new is None:
        default = "TCP" if place[-1:] == ("protocol",) else _DEFAULTS.get(place[-2:])
        return default is not None and default in (old, new)
    return place[-2:-1] in (("requests",), ("limits",)) and _growth(old, new) == 0


def is_let_through(live: Resource, new: Resource, place: Place) -> bool:
    """The changes within an immutable field that the API server accepts."""
    before, after = live.get(place), new.get(place)
    if live.type == types.SERVICE:
        old_type, new_type = (as_text(each.get(("spec", "type"))) for each in (live, new))
        if place[1] in _KEPT_IF_LEFT_OUT and after is None:
            # Left out, an address is kept. That is no way to give a headless Service one.
            return as_text(before) != "None" or new_type == "ExternalName"
        if place[1] in ("loadBalancerClass", "healthCheckNodePort"):
            return old_type != new_type
        return old_type == "ExternalName"
    if live.type == CLAIM:
        return place[-1] == "storage" and (_growth(before, after) or 0) > 0
    if live.type == VOLUME:
        return place[1] == "nodeAffinity" and live.get(place[:2]) is None
    if live.type == _POD and place[1:] == ("tolerations",):
        return isinstance(after, list) and isinstance(before, list | None) and all(x in after for x in before or ())
    if live.type == _POD:
        return any(key in _OPEN_IN_POD for key in place[1:2]) or place[3:] == ("image",)
    if live.type == _JOB and place[1] == "completions":
        return as_text(new.get(("spec", "completionMode"))) == "Indexed" and same(
            after, new.get(("spec", "parallelism"))
        )
    if live.type == _JOB and place[1] == "template" and live.get(("spec", "suspend")) is True:
        return place[2:3] == ("metadata",) or any(key in _OPEN_WHILE_SUSPENDED for key in place[3:4])
    return False


def _growth(old: Value, new: Value) -> int | None:
    """1, 0 or -1 as the new amount is more, the same or less. None unless both are amounts."""
    with suppress(EngineError):
        before, after = parse_quantity(old), parse_quantity(new)
        return (after > before) - (after < before)
    return None
