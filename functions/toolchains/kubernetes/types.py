"""Facts about resource types."""

from functools import lru_cache

from functions.formats.document import Document
from functions.model.resource import Resource
from functions.values import Value, lookup

TOOLCHAIN = "Kubernetes/YAML"
NAME_PLACE = ("metadata", "name")
NAMESPACE_PLACE = ("metadata", "namespace")

NAMESPACE = "v1/Namespace"
CONFIG_MAP = "v1/ConfigMap"
SECRET = "v1/Secret"
CLAIM = "v1/PersistentVolumeClaim"
VOLUME = "v1/PersistentVolume"
STATEFUL_SET = "apps/v1/StatefulSet"
SERVICE = "v1/Service"
SERVICE_ACCOUNT = "v1/ServiceAccount"
INGRESS = "networking.k8s.io/v1/Ingress"
INGRESS_CLASS = "networking.k8s.io/v1/IngressClass"
CRD = "apiextensions.k8s.io/v1/CustomResourceDefinition"
API_SERVICE = "apiregistration.k8s.io/v1/APIService"
ROLES = ROLE, CLUSTER_ROLE = "rbac.authorization.k8s.io/v1/Role", "rbac.authorization.k8s.io/v1/ClusterRole"
ROLE_BINDING = "rbac.authorization.k8s.io/v1/RoleBinding"
BINDINGS = (ROLE_BINDING, "rbac.authorization.k8s.io/v1/ClusterRoleBinding")
SCALABLE = ("apps/v1/Deployment", "apps/v1/ReplicaSet", STATEFUL_SET)
APPS = (*SCALABLE, "apps/v1/DaemonSet")

POD_SPECS = {
    **dict.fromkeys((*APPS, "batch/v1/Job"), "spec.template.spec"),
    "batch/v1/CronJob": "spec.jobTemplate.spec.template.spec",
    "v1/Pod": "spec",
    "v1/ReplicationController": "spec.template.spec",
    "v1/PodTemplate": "template.spec",
}
CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")

CLUSTER_SCOPED = tuple(
    f"{api_version}/{kind}"
    for api_version, kinds in {
        "v1": "ComponentStatus Namespace Node PersistentVolume",
        "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
        "apiextensions.k8s.io/v1": "CustomResourceDefinition",
        "admissionregistration.k8s.io/v1": (
            "MutatingWebhookConfiguration ValidatingWebhookConfiguration "
            "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
            "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"
        ),
        "apiregistration.k8s.io/v1": "APIService",
        "storage.k8s.io/v1": "StorageClass CSIDriver CSINode VolumeAttachment VolumeAttributesClass",
        "networking.k8s.io/v1": "IngressClass IPAddress ServiceCIDR",
        "authentication.k8s.io/v1": "SelfSubjectReview TokenReview",
        "authorization.k8s.io/v1": "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
        "certificates.k8s.io/v1": "CertificateSigningRequest",
        "certificates.k8s.io/v1beta1": "ClusterTrustBundle",
        "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
        "internal.apiserver.k8s.io/v1alpha1": "StorageVersion",
        "resource.k8s.io/v1": "DeviceClass ResourceSlice",
        "resource.k8s.io/v1alpha3": "DeviceTaintRule ResourcePoolStatusRequest",
        "storagemigration.k8s.io/v1alpha1": "StorageVersionMigration",
        "scheduling.k8s.io/v1": "PriorityClass",
        "node.k8s.io/v1": "RuntimeClass",
        # No longer served, but still found in files.
        "policy/v1beta1": "PodSecurityPolicy",
        "extensions/v1beta1": "PodSecurityPolicy",
        "auditregistration.k8s.io/v1alpha1": "AuditSink",
        "networking.k8s.io/v1alpha1": "ClusterCIDR",
        "resource.k8s.io/v1alpha2": "ResourceClass",
        # From add-ons.
        "gateway.networking.k8s.io/v1": "GatewayClass",
        "hub.traefik.io/v1alpha1": "AccessControlPolicy",
        "external-secrets.io/v1": "ClusterExternalSecret ClusterSecretStore",
        "external-secrets.io/v1alpha1": "ClusterPushSecret",
        "generators.external-secrets.io/v1alpha1": "ClusterGenerator",
        "cert-manager.io/v1": "ClusterIssuer",
        "trident.netapp.io/v1": "TridentConfigurator",
    }.items()
    for kind in kinds.split()
)

_LEFT_EXTENSIONS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "DaemonSet"), "apps"),
    **dict.fromkeys(("Ingress", "NetworkPolicy"), "networking.k8s.io"),
}
_FAMILIES = {
    **dict.fromkeys(("ReplicaSet", "DaemonSet", "StatefulSet", "Job", "CronJob"), "Deployment"),
    "Secret": "ConfigMap",
    "ClusterRole": "Role",
    "ClusterRoleBinding": "RoleBinding",
}


def group_and_kind(resource_type: str) -> tuple[str, str]:
    api_version, _, kind = resource_type.rpartition("/")
    return api_version.rpartition("/")[0], kind


@lru_cache(maxsize=4096)
def versionless(resource_type: str) -> tuple[str, str]:
    """Equal for every API version of a kind, including those from before it left the `extensions` group."""
    group, kind = group_and_kind(resource_type)
    return (_LEFT_EXTENSIONS.get(kind, group) if group == "extensions" else group), kind


def similar_type(resource_type: str) -> str:
    """Equal for types that one resource may move between, such as a Deployment that becomes a StatefulSet."""
    if "/" not in resource_type:
        return resource_type
    kind = group_and_kind(resource_type)[1]
    return _FAMILIES.get(kind, kind)


_CLUSTER_SCOPED_KINDS = frozenset(map(group_and_kind, CLUSTER_SCOPED))


def is_cluster_scoped(resource: Resource) -> bool:
    key = group_and_kind(resource.type)
    return key in _CLUSTER_SCOPED_KINDS or key in resource.unit_fact(_declared_cluster_scoped)


def _declared_cluster_scoped(document: Document) -> set[tuple[str, str]]:
    return {
        (str(lookup(data, ("spec", "group"))), str(lookup(data, ("spec", "names", "kind"))))
        for data in objects_of(document)
        if data.get("kind") == "CustomResourceDefinition" and lookup(data, ("spec", "scope")) == "Cluster"
    }


def objects_of(document: Document) -> list[Value]:
    return [data for root in document.roots for data in (root["items"] if is_list(root) else [root])]


def is_list(data: object) -> bool:
    """Whether a document is only a wrapper whose items are the resources."""
    return isinstance(data, dict) and str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list)
