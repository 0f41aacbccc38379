"""The fields in which one Kubernetes resource names another. A type here stands for every API version of its kind."""

import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from functions.model.attributes import Attribute
from functions.model.registry import (
    ANY_TYPE,
    GENERAL_GROUP,
    NEEDED_GROUP,
    PROVIDED_GROUP,
    Call,
    Entry,
    Exceptions,
    Guard,
    Registry,
    Shape,
    reference_group,
    reference_setter,
)
from functions.model.resource import Resource
from functions.paths import format_path
from functions.toolchains.kubernetes import namespaces, types
from functions.toolchains.kubernetes.pods import POD_SPEC
from functions.toolchains.kubernetes.types import CLAIM, STATEFUL_SET, VOLUME
from functions.values import Place, is_placeholder

NAMESPACE_GROUP = "namespace-name-reference"

_NAMESPACED_ONLY = Exceptions(types.is_cluster_scoped, types.CLUSTER_SCOPED)
_QUALIFIED = re.compile(r"(?P<namespace>[^/\s]+)/(?P<name>[^/\s]+)$")
_IN_HOST = re.compile(f"(?s).*?{namespaces.SERVICE_HOST.pattern}")

_ADMISSION = "admissionregistration.k8s.io/v1"
_WEBHOOKS = (f"{_ADMISSION}/MutatingWebhookConfiguration", f"{_ADMISSION}/ValidatingWebhookConfiguration")
_POLICIES = (f"{_ADMISSION}/MutatingAdmissionPolicy", f"{_ADMISSION}/ValidatingAdmissionPolicy")
_STORAGE_CLASS = "storage.k8s.io/v1/StorageClass"
_CERTIFICATE = "cert-manager.io/v1/Certificate"
_KUSTOMIZATION = "kustomize.toolkit.fluxcd.io/v1/Kustomization"
_HELM_RELEASE = "helm.toolkit.fluxcd.io/v2/HelmRelease"
_ROUTES = tuple(f"gateway.networking.k8s.io/v1/{protocol}Route" for protocol in ("HTTP", "GRPC", "TLS", "TCP", "UDP"))
_MONITORS = ("monitoring.coreos.com/v1/ServiceMonitor", "monitoring.coreos.com/v1/PodMonitor")

_DRIVER_SECRETS = [
    f"{name}.secretRef" for name in ("cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos")
]
_CSI_STEPS = ("controllerExpand", "controllerPublish", "nodeExpand", "nodePublish", "nodeStage")
_VOLUME_SECRETS = [*_DRIVER_SECRETS, *(f"csi.{step}SecretRef" for step in _CSI_STEPS)]
_CLASS_SECRETS = [
    f"parameters.csi~1storage~1k8s~1io/{step}-secret"
    for step in ("provisioner", "controller-expand", "controller-publish", "node-expand", "node-publish", "node-stage")
]

_Owner = str | Shape


class _Field(NamedTuple):
    owners: tuple[_Owner, ...]
    path: str
    beside_kind: bool = False  # a `kind` next to it says what it names
    where: Guard | None = None
    accessor: re.Pattern[str] | None = None


def _in(owners: _Owner | tuple[_Owner, ...], *paths: str, beside_kind: bool = False) -> list[_Field]:
    return [_Field(owners if isinstance(owners, tuple) else (owners,), path, beside_kind) for path in paths]


def _in_containers(*paths: str) -> list[_Field]:
    return _in(POD_SPEC, *(f"{containers}.*.{path}" for containers in types.CONTAINER_LISTS for path in paths))


def _in_annotations(owners: str | tuple[str, ...], *keys: str) -> list[_Field]:
    return _in(owners, *(format_path(("metadata", "annotations", key)) for key in keys))


def _in_called_services(key: str) -> list[_Field]:
    """The Services that the API server calls."""
    conversions = ("webhook.clientConfig", "webhookClientConfig")  # the second is v1beta1's
    return [
        *_in(types.CRD, *(f"spec.conversion.{config}.service.{key}" for config in conversions)),
        *_in(types.API_SERVICE, f"spec.service.{key}"),
        *_in(_WEBHOOKS, f"webhooks.*.clientConfig.service.{key}"),
    ]


def _in_rules(roles: tuple[str, ...], plural: str) -> _Field:
    return _Field(roles, "rules.*.resourceNames.*", where=partial(_rule_names, plural))


def _part(fields: Iterable[_Field], part: str, accessor: re.Pattern[str] = _QUALIFIED) -> list[_Field]:
    """One part of each field, where its value has that part."""
    where = partial(_matches, accessor)
    return [field._replace(path=f"{field.path}#{part}", where=where, accessor=accessor) for field in fields]


def _name_part(fields: list[_Field]) -> list[_Field]:
    """For fields that hold `name` or `namespace/name`."""
    return [*(field._replace(where=_is_bare) for field in fields), *_part(fields, "name")]


def _matches(accessor: re.Pattern[str], resource: Resource, place: Place) -> bool:
    return isinstance(value := resource.get(place), str) and bool(accessor.match(value))


def _is_bare(resource: Resource, place: Place) -> bool:
    return not _matches(_QUALIFIED, resource, place)


def _rule_names(plural: str, role: Resource, place: Place) -> bool:
    named = role.get((*place[:2], "resources"))
    return isinstance(named, list) and any(str(name).partition("/")[0] == plural for name in named)


def _kind_is(target: str, resource: Resource, place: Place) -> bool:
    """A kind of the same name in another API group, such as OpenKruise's StatefulSet, is another kind."""
    kind, version = (resource.get((*place[:-1], key)) for key in ("kind", "apiVersion"))
    if kind and "/" in str(version):
        return types.versionless(f"{version}/{kind}") == types.versionless(target)
    return kind in (types.group_and_kind(target)[1], None, "")


_CA_TAKERS = (*_WEBHOOKS, types.CRD, types.API_SERVICE)
_CA_CERTIFICATES = _in_annotations(_CA_TAKERS, "cert-manager.io/inject-ca-from", "certmanager.k8s.io/inject-ca-from")
_CA_SECRETS = [field._replace(path=f"{field.path}-secret") for field in _CA_CERTIFICATES]
_INGRESS_CONFIG_MAPS = _in_annotations(types.INGRESS, "nginx.ingress.kubernetes.io/fastcgi-params-configmap")
_INGRESS_SECRETS = _in_annotations(
    types.INGRESS,
    "ingress.kubernetes.io/auth-secret",
    *(f"nginx.ingress.kubernetes.io/{use}-secret" for use in ("auth", "auth-tls", "proxy-ssl")),
)
_SCALE_TARGET = _in("autoscaling/v2/HorizontalPodAutoscaler", "spec.scaleTargetRef.name", beside_kind=True)

_REFERENCES: dict[str, list[_Field]] = {
    types.NAMESPACE: [
        *_in(ANY_TYPE, "metadata.namespace"),
        *_in(types.BINDINGS, "subjects.*.namespace"),
        *_in_called_services("namespace"),
        *_part((*_CA_CERTIFICATES, *_CA_SECRETS), "namespace"),
        *_in(_KUSTOMIZATION, "spec.targetNamespace"),
        *_in(_HELM_RELEASE, "spec.chartRef.namespace"),
    ],
    types.CONFIG_MAP: [
        *_in_containers("env.*.valueFrom.configMapKeyRef.name", "envFrom.*.configMapRef.name"),
        *_in(POD_SPEC, "volumes.*.configMap.name", "volumes.*.projected.sources.*.configMap.name"),
        *_name_part(_INGRESS_CONFIG_MAPS),
        _in_rules(types.ROLES, "configmaps"),
    ],
    types.SECRET: [
        *_in_containers("env.*.valueFrom.secretKeyRef.name", "envFrom.*.secretRef.name"),
        *_in(POD_SPEC, "imagePullSecrets.*.name", "volumes.*.secret.secretName"),
        *_in(POD_SPEC, "volumes.*.projected.sources.*.secret.name", "volumes.*.azureFile.secretName"),
        *_in(POD_SPEC, *(f"volumes.*.{secret}.name" for secret in (*_DRIVER_SECRETS, "csi.nodePublishSecretRef"))),
        *_in(types.SERVICE_ACCOUNT, "imagePullSecrets.*.name", "secrets.*.name"),
        *_in(types.INGRESS, "spec.tls.*.secretName"),
        *_name_part(_INGRESS_SECRETS),
        *_part(_CA_SECRETS, "name"),
        *_in(VOLUME, "spec.azureFile.secretName", *(f"spec.{secret}.name" for secret in _VOLUME_SECRETS)),
        *_in(
            _STORAGE_CLASS,
            *(f"parameters.{key}" for key in ("secretName", "adminSecretName", "userSecretName", "secretRef")),
            *(f"{secret}-name" for secret in _CLASS_SECRETS),
        ),
        _in_rules(types.ROLES, "secrets"),
    ],
    types.SERVICE: [
        *_in(STATEFUL_SET, "spec.serviceName"),
        *_in(types.INGRESS, "spec.defaultBackend.service.name", "spec.rules.*.http.paths.*.backend.service.name"),
        *_in(types.INGRESS, "spec.backend.serviceName", "spec.rules.*.http.paths.*.backend.serviceName"),
        *_in_called_services("name"),
    ],
    types.SERVICE_ACCOUNT: [
        *_in(POD_SPEC, "serviceAccountName", "serviceAccount"),
        *_in(types.BINDINGS, "subjects.*.name", beside_kind=True),
    ],
    CLAIM: _in(POD_SPEC, "volumes.*.persistentVolumeClaim.claimName"),
    VOLUME: [*_in(CLAIM, "spec.volumeName"), _in_rules((types.CLUSTER_ROLE,), "persistentvolumes")],
    _STORAGE_CLASS: [
        *_in((VOLUME, CLAIM), "spec.storageClassName"),
        *_in(STATEFUL_SET, "spec.volumeClaimTemplates.*.spec.storageClassName"),
        *_in(POD_SPEC, "volumes.*.ephemeral.volumeClaimTemplate.spec.storageClassName"),
    ],
    "scheduling.k8s.io/v1/PriorityClass": _in(POD_SPEC, "priorityClassName"),
    types.INGRESS_CLASS: _in(types.INGRESS, "spec.ingressClassName"),
    types.ROLE: _in(types.ROLE_BINDING, "roleRef.name", beside_kind=True),
    types.CLUSTER_ROLE: _in(types.BINDINGS, "roleRef.name", beside_kind=True),
    **dict.fromkeys((*types.SCALABLE, "v1/ReplicationController"), _SCALE_TARGET),
    **{policy: _in(f"{policy}Binding", "spec.policyName") for policy in _POLICIES},
    _CERTIFICATE: _part(_CA_CERTIFICATES, "name"),
}

# These often point into someone else's namespace, so a function sets them only where they name the unit's own.
_OUTWARD_NAMESPACES = [
    *_in(VOLUME, "spec.claimRef.namespace", "spec.azureFile.secretNamespace", "spec.glusterfs.endpointsNamespace"),
    *_in(VOLUME, *(f"spec.{secret}.namespace" for secret in _VOLUME_SECRETS)),
    *_in(CLAIM, "spec.dataSourceRef.namespace"),
    *_in(_STORAGE_CLASS, *(f"parameters.{secret}Namespace" for secret in ("secret", "adminSecret", "userSecret"))),
    *_in(_STORAGE_CLASS, *(f"{secret}-namespace" for secret in _CLASS_SECRETS)),
    *_in(tuple(f"{policy}Binding" for policy in _POLICIES), "spec.paramRef.namespace"),
    *_in("flowcontrol.apiserver.k8s.io/v1/FlowSchema", "spec.rules.*.subjects.*.serviceAccount.namespace"),
    *_in(types.INGRESS_CLASS, "spec.parameters.namespace"),
    *_in(
        "networking.k8s.io/v1/NetworkPolicy",
        *(
            f"spec.{peers}.*.namespaceSelector.matchLabels.kubernetes~1io/metadata~1name"
            for peers in ("ingress.*.from", "egress.*.to")
        ),
    ),
    *_part((*_INGRESS_CONFIG_MAPS, *_INGRESS_SECRETS), "namespace"),
    *_in(_ROUTES, "spec.parentRefs.*.namespace", "spec.rules.*.backendRefs.*.namespace"),
    *_in(_MONITORS, "spec.namespaceSelector.matchNames.*"),
    *_in(_KUSTOMIZATION, "spec.sourceRef.namespace"),
    *_in(_HELM_RELEASE, "spec.targetNamespace", "spec.chart.spec.sourceRef.namespace"),
    _in_rules(types.ROLES, "namespaces"),
]
# The namespace in a name such as db.shop.svc, within free text. A function sets it only where it is a placeholder.
_HOST_NAMESPACES = _part(
    (
        *_in_containers("command.*", "args.*", "env.*.value"),
        *_in(_CERTIFICATE, "spec.commonName", "spec.dnsNames.*"),
        *_in(types.SERVICE, "spec.externalName"),
    ),
    "namespace",
    _IN_HOST,
)


def add_references(registry: Registry) -> None:
    for target, fields in _REFERENCES.items():
        registry.add((PROVIDED_GROUP,), (target,), provided_name(target))
        for field in fields:
            entry = _entry(target, field)
            registry.add_reference(target, field.owners, entry)
            if target == types.NAMESPACE:
                registry.add((NAMESPACE_GROUP, GENERAL_GROUP), field.owners, entry)
    of_type = reference_group(types.NAMESPACE)
    for fields, groups, accepts in (
        (_OUTWARD_NAMESPACES, (of_type, NAMESPACE_GROUP), _is_own),
        (_HOST_NAMESPACES, (of_type,), _is_open),
    ):
        for field in fields:
            registry.add((NEEDED_GROUP,), field.owners, _entry(types.NAMESPACE, field))
            registry.add(groups, field.owners, _entry(types.NAMESPACE, field._replace(where=partial(accepts, field))))


def _entry(target: str, field: _Field) -> Entry:
    setter = reference_setter(target, field.where, partial(_kind_is, target) if field.beside_kind else None)
    exceptions = _NAMESPACED_ONLY if ANY_TYPE in field.owners else None
    return Entry(field.path, "resource-name", setters=(setter,), accessor=field.accessor, exceptions=exceptions)


def _namespace_at(field: _Field, resource: Resource, place: Place) -> str:
    if not isinstance(value := resource.get(place), str) or (field.where and not field.where(resource, place)):
        return ""
    return found["namespace"] if field.accessor and (found := field.accessor.match(value)) else value


def _is_open(field: _Field, resource: Resource, place: Place) -> bool:
    return is_placeholder(_namespace_at(field, resource, place))


def _is_own(field: _Field, resource: Resource, place: Place) -> bool:
    name = _namespace_at(field, resource, place)
    return is_placeholder(name) or (name in namespaces.holdings(resource).namespaces and name not in namespaces.SYSTEM)


def names_namespace(reference: Attribute) -> bool:
    return any(("resource-type", types.NAMESPACE) in setter.arguments for setter in reference.suitable_setters())


def is_in_host(reference: Attribute) -> bool:
    return reference.entry is not None and reference.entry.accessor is _IN_HOST


def provided_name(resource_type: str) -> Entry:
    """A resource's name, as the value that fills a reference to its type."""
    getter = Call("get-resources-of-type", (("resource-type", resource_type),))
    return Entry(format_path(types.NAME_PLACE), "resource-name", getter=getter)
