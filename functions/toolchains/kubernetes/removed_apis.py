"""The beta API versions that Kubernetes has stopped serving."""

from typing import NamedTuple

NEWEST_KNOWN = 34  # the last minor release of Kubernetes 1 whose removals are listed


class Removal(NamedTuple):
    minor: int  # of the first release without it
    successor: str  # the API version to use, if there is one


_FLOW, _ADMISSION = "flowcontrol.apiserver.k8s.io", "admissionregistration.k8s.io"
_FLOW_KINDS = "FlowSchema PriorityLevelConfiguration"
_REVIEWS = "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"
# Without a fourth field, the successor is v1 of the same group.
_ROWS: tuple[tuple[int, str, str] | tuple[int, str, str, str], ...] = (
    (16, "extensions/v1beta1", "DaemonSet Deployment ReplicaSet", "apps/v1"),
    (16, "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1"),
    (16, "extensions/v1beta1", "PodSecurityPolicy", ""),
    (16, "apps/v1beta1", "ControllerRevision Deployment ReplicaSet StatefulSet"),
    (16, "apps/v1beta2", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    (22, "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"),
    (22, f"{_ADMISSION}/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    (22, "apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"),
    (22, "apiregistration.k8s.io/v1beta1", "APIService"),
    (22, "authentication.k8s.io/v1beta1", "TokenReview"),
    (22, "authorization.k8s.io/v1beta1", _REVIEWS),
    (22, "certificates.k8s.io/v1beta1", "CertificateSigningRequest"),
    (22, "coordination.k8s.io/v1beta1", "Lease"),
    (22, "networking.k8s.io/v1beta1", "Ingress IngressClass"),
    (22, "rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    (22, "scheduling.k8s.io/v1beta1", "PriorityClass"),
    (22, "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment"),
    (25, "autoscaling/v2beta1", "HorizontalPodAutoscaler", "autoscaling/v2"),
    (25, "batch/v1beta1", "CronJob"),
    (25, "discovery.k8s.io/v1beta1", "EndpointSlice"),
    (25, "events.k8s.io/v1beta1", "Event"),
    (25, "node.k8s.io/v1beta1", "RuntimeClass"),
    (25, "policy/v1beta1", "PodDisruptionBudget"),
    (25, "policy/v1beta1", "PodSecurityPolicy", ""),
    (26, "autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2"),
    (26, f"{_FLOW}/v1beta1", _FLOW_KINDS),
    (27, "storage.k8s.io/v1beta1", "CSIStorageCapacity"),
    (29, f"{_FLOW}/v1beta2", _FLOW_KINDS),
    (32, f"{_FLOW}/v1beta3", _FLOW_KINDS),
    (33, "authentication.k8s.io/v1beta1", "SelfSubjectReview"),
    (34, f"{_ADMISSION}/v1beta1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"),
)
REMOVALS = {
    f"{version}/{kind}": Removal(minor, successor[0] if successor else f"{version.partition('/')[0]}/v1")
    for minor, version, kinds, *successor in _ROWS
    for kind in kinds.split()
}
