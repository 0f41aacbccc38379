"""Fields that exclude each other, and so are one value to a merge."""

from collections.abc import Iterator
from typing import NamedTuple

from functions.values import Value


class Choice(NamedTuple):
    """At most one of `options` is set. With a `switch`, that field's value says which may be."""

    options: tuple[str, ...]
    switch: str = ""
    default: str = ""  # of the switch

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.switch, *self.options) if self.switch else self.options

    def made(self, data: dict[str, Value]) -> Value:
        if self.switch:
            return data.get(self.switch) or self.default
        return [option for option in self.options if data.get(option) is not None]


def _one_of(options: str, switch: str = "", default: str = "") -> Choice:
    return Choice(tuple(options.split()), switch, default)


HANDLERS = _one_of("exec httpGet tcpSocket grpc sleep")
PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
HOOKS = ("postStart", "preStop")
_STORAGE = (
    "awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk glusterfs "
    "hostPath iscsi nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume"
)
_POD_STORAGE = "configMap downwardAPI emptyDir ephemeral gitRepo image persistentVolumeClaim projected secret"
_TEKTON = [_one_of("taskRef taskSpec"), _one_of("pipelineRef pipelineSpec")]
_BUDGET = _one_of("minAvailable maxUnavailable")
_ROLLING = _one_of("rollingUpdate", "type", "RollingUpdate")

# By the name of the map, or of the list that it is an element of.
_CHOICES: dict[str, list[Choice]] = {
    "volumes": [_one_of(f"{_STORAGE} {_POD_STORAGE}")],
    "sources": [_one_of("clusterTrustBundle configMap downwardAPI podCertificate secret serviceAccountToken")],
    "items": [_one_of("fieldRef resourceFieldRef")],
    "clusterTrustBundle": [_one_of("name signerName")],
    "volumeMounts": [_one_of("subPath subPathExpr")],
    **{name: [HANDLERS] for name in (*PROBES, *HOOKS)},
    **{name: [_one_of("value valueFrom")] for name in ("env", "extraEnv", "extraEnvVars", "parameters")},
    "valueFrom": [_one_of("configMapKeyRef fieldRef fileKeyRef resourceFieldRef secretKeyRef")],
    "envFrom": [_one_of("configMapRef secretRef")],
    "resourceClaims": [_one_of("resourceClaimName resourceClaimTemplateName")],
    "strategy": [_ROLLING, _one_of("blueGreen canary")],
    "updateStrategy": [_ROLLING],
    **{name: [_one_of("localhostProfile", "type")] for name in ("seccompProfile", "appArmorProfile")},
    **{name: [_one_of("service resource")] for name in ("backend", "defaultBackend")},
    "port": [_one_of("name number")],
    "metrics": [_one_of("containerResource external object pods resource", "type")],
    "target": [_one_of("averageUtilization averageValue value", "type")],
    "clientConfig": [_one_of("service url")],
    "conversion": [_one_of("webhook", "strategy", "None")],
    "paramRef": [_one_of("name selector")],
    "solvers": [_one_of("dns01 http01")],
    "steps": [_one_of("command script")],
    "tasks": _TEKTON,
    **{name: [_BUDGET] for name in ("podDisruptionBudget", "pdb")},
    "spec": [
        _BUDGET,
        _one_of(f"{_STORAGE} local"),
        _one_of("sessionAffinityConfig", "sessionAffinity", "None"),
        _one_of("acme ca selfSigned vault venafi"),
        _one_of("chart chartRef"),
        _one_of("source sources"),
        *_TEKTON,
    ],
}


def choices(name: str, *versions: dict[str, Value]) -> Iterator[Choice]:
    """The choices in a map of this name. One that a version breaks is not a choice in this kind of resource."""
    for choice in _CHOICES.get(name, ()):
        counts = [sum(version.get(option) is not None for option in choice.options) for version in versions]
        if max(counts) == 1:
            yield choice
