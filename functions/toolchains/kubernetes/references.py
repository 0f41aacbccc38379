"""The fields in which one Kubernetes resource names another."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from functions.model.registry import (
    ANY_TYPE,
    GENERAL_GROUP,
    PROVIDED_GROUP,
    Call,
    Entry,
    Exceptions,
    Guard,
    Registry,
    reference_setter,
)
from functions.model.resource import Resource
from functions.paths import format_path
from functions.toolchains.kubernetes import types
from functions.values import Place

NAMESPACE_GROUP = "namespace-name-reference"

_NAMESPACED_ONLY = Exceptions(types.is_cluster_scoped, types.CLUSTER_SCOPED)
_POD_SPECS = types.POD_SPECS | {"v1/ReplicationController": "spec.template.spec", "v1/PodTemplate": "template.spec"}
_INGRESSES = (types.INGRESS, "networking.k8s.io/v1beta1/Ingress", "extensions/v1beta1/Ingress")
_ADMISSION = "admissionregistration.k8s.io/v1"
_WEBHOOKS = (f"{_ADMISSION}/MutatingWebhookConfiguration", f"{_ADMISSION}/ValidatingWebhookConfiguration")
_STATEFUL_SET = "apps/v1/StatefulSet"
_VOLUME = "v1/PersistentVolume"
_CLAIM = "v1/PersistentVolumeClaim"
_STORAGE_CLASS = "storage.k8s.io/v1/StorageClass"
_SECRET_KEY = "env.*.valueFrom.secretKeyRef.name"


class _Field(NamedTuple):
    owners: tuple[str, ...]
    path: str
    beside_kind: bool = False  # a `kind` next to it says what it names
    where: Guard | None = None


def _in(owners: str | tuple[str, ...], *paths: str, beside_kind: bool = False) -> list[_Field]:
    return [_Field((owners,) if isinstance(owners, str) else owners, path, beside_kind) for path in paths]


def _in_pods(*paths: str) -> list[_Field]:
    return [_Field((owner,), f"{pod}.{path}") for owner, pod in _POD_SPECS.items() for path in paths]


def _in_containers(*paths: str) -> list[_Field]:
    return _in_pods(*(f"{containers}.*.{path}" for containers in types.CONTAINER_LISTS for path in paths))


def _in_ingress_annotations(*keys: str) -> list[_Field]:
    return _in(_INGRESSES, *(format_path(("metadata", "annotations", key)) for key in keys))


def _in_rules(roles: tuple[str, ...], plural: str) -> _Field:
    return _Field(roles, "rules.*.resourceNames.*", where=partial(_rule_names, plural))


def _rule_names(plural: str, role: Resource, place: Place) -> bool:
    named = role.get((*place[:2], "resources"))
    return isinstance(named, list) and any(str(name).partition("/")[0] == plural for name in named)


def _kind_is(kind: str, resource: Resource, place: Place) -> bool:
    return resource.get((*place[:-1], "kind")) in (kind, None, "")


_SCALE_TARGET = _in("autoscaling/v2/HorizontalPodAutoscaler", "spec.scaleTargetRef.name", beside_kind=True)
_REFERENCES: dict[str, list[_Field]] = {
    types.NAMESPACE: [
        *_in(ANY_TYPE, "metadata.namespace"),
        *_in(types.BINDINGS, "subjects.*.namespace"),
        *_in(types.CRD, "spec.conversion.webhook.clientConfig.service.namespace"),
        *_in(types.API_SERVICE, "spec.service.namespace"),
        *_in("kustomize.toolkit.fluxcd.io/v1/Kustomization", "spec.targetNamespace"),
        *_in("helm.toolkit.fluxcd.io/v2/HelmRelease", "spec.chartRef.namespace"),
    ],
    "v1/ConfigMap": [
        *_in_containers("env.*.valueFrom.configMapKeyRef.name", "envFrom.*.configMapRef.name"),
        *_in_pods("volumes.*.configMap.name", "volumes.*.projected.sources.*.configMap.name"),
        *_in_ingress_annotations("nginx.ingress.kubernetes.io/fastcgi-params-configmap"),
        _in_rules(types.ROLES, "configmaps"),
    ],
    "v1/Secret": [
        *_in_containers(_SECRET_KEY, "envFrom.*.secretRef.name"),
        *_in(
            "serving.knative.dev/v1/Service",
            *(f"spec.template.spec.{containers}.*.{_SECRET_KEY}" for containers in types.CONTAINER_LISTS),
        ),
        *_in_pods(
            "imagePullSecrets.*.name", "volumes.*.secret.secretName", "volumes.*.projected.sources.*.secret.name"
        ),
        *_in(types.SERVICE_ACCOUNT, "imagePullSecrets.*.name"),
        *_in(_INGRESSES, "spec.tls.*.secretName"),
        *_in_ingress_annotations(
            "ingress.kubernetes.io/auth-secret",
            "nginx.ingress.kubernetes.io/auth-secret",
            "nginx.ingress.kubernetes.io/auth-tls-secret",
        ),
        *_in(_VOLUME, "spec.azureFile.secretName"),
        *_in(
            _STORAGE_CLASS,
            *(f"parameters.{key}" for key in ("secretName", "adminSecretName", "userSecretName", "secretRef")),
        ),
        _in_rules(types.ROLES, "secrets"),
    ],
    types.SERVICE: [
        *_in(_STATEFUL_SET, "spec.serviceName"),
        *_in(_INGRESSES, "spec.defaultBackend.service.name", "spec.rules.*.http.paths.*.backend.service.name"),
        *_in(_INGRESSES, "spec.backend.serviceName", "spec.rules.*.http.paths.*.backend.serviceName"),
        *_in(types.API_SERVICE, "spec.service.name"),
        *_in(_WEBHOOKS, "webhooks.*.clientConfig.service.name"),
    ],
    types.SERVICE_ACCOUNT: [*_in_pods("serviceAccountName"), *_in(types.BINDINGS, "subjects.*.name", beside_kind=True)],
    _CLAIM: _in_pods("volumes.*.persistentVolumeClaim.claimName"),
    _VOLUME: [*_in(_CLAIM, "spec.volumeName"), _in_rules((types.CLUSTER_ROLE,), "persistentvolumes")],
    _STORAGE_CLASS: [
        *_in((_VOLUME, _CLAIM), "spec.storageClassName"),
        *_in(_STATEFUL_SET, "spec.volumeClaimTemplates.*.spec.storageClassName"),
    ],
    "scheduling.k8s.io/v1/PriorityClass": _in_pods("priorityClassName"),
    types.INGRESS_CLASS: _in(_INGRESSES, "spec.ingressClassName"),
    types.ROLE: _in(types.ROLE_BINDING, "roleRef.name", beside_kind=True),
    types.CLUSTER_ROLE: _in(types.BINDINGS, "roleRef.name", beside_kind=True),
    **dict.fromkeys((*types.SCALABLE, "v1/ReplicationController"), _SCALE_TARGET),
    f"{_ADMISSION}/ValidatingAdmissionPolicy": _in(f"{_ADMISSION}/ValidatingAdmissionPolicyBinding", "spec.policyName"),
}


def add_references(registry: Registry) -> None:
    for target, fields in _REFERENCES.items():
        registry.add((PROVIDED_GROUP,), (target,), provided_name(target))
        for field, entry in _entries(target, fields):
            registry.add_reference(target, field.owners, entry)
            if target == types.NAMESPACE:
                registry.add((NAMESPACE_GROUP, GENERAL_GROUP), field.owners, entry)


def _entries(target: str, fields: list[_Field]) -> Iterator[tuple[_Field, Entry]]:
    right_kind = partial(_kind_is, types.group_and_kind(target)[1])
    for field in fields:
        setter = reference_setter(target, field.where, right_kind if field.beside_kind else None)
        exceptions = _NAMESPACED_ONLY if ANY_TYPE in field.owners else None
        yield field, Entry(field.path, "resource-name", setters=(setter,), exceptions=exceptions)


def provided_name(resource_type: str) -> Entry:
    """A resource's name, as the value that fills a reference to its type."""
    getter = Call("get-resources-of-type", (("resource-type", resource_type),))
    return Entry(format_path(types.NAME_PLACE), "resource-name", getter=getter)
