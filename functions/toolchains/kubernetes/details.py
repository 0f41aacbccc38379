"""The values that sum a resource up for display, beside those that have functions of their own."""

from functions.model.registry import DETAIL_GROUP, Entry, Registry
from functions.toolchains.kubernetes import types

_INGRESS_PATHS = "spec.rules.*.http.paths.*"
_DETAILS = {
    (types.SERVICE,): (Entry("spec.ports.*.port", "port", "int"), Entry("spec.ports.*.targetPort", "target-port", "")),
    (types.INGRESS,): (
        Entry("spec.rules.*.host", "hostname"),
        Entry(f"{_INGRESS_PATHS}.path", "uri-path"),
        Entry(f"{_INGRESS_PATHS}.backend.service.name", "backend-service-name"),
        Entry(f"{_INGRESS_PATHS}.backend.service.port.number", "backend-service-port", "int"),
    ),
    (types.INGRESS_CLASS,): (Entry("spec.controller", "ingress-controller"),),
    (types.SERVICE_ACCOUNT,): (Entry("automountServiceAccountToken", "automount-token", "bool"),),
    types.ROLES: (
        Entry("rules.*.apiGroups.*", "api-group"),
        Entry("rules.*.resources.*", "resource-type"),
        Entry("rules.*.resourceNames.*", "resource-name"),
        Entry("rules.*.verbs.*", "verb"),
    ),
    types.BINDINGS: (
        Entry("roleRef.name", "role-name"),
        Entry("roleRef.kind", "role-kind"),
        Entry("subjects.*.name", "subject-name"),
        Entry("subjects.*.namespace", "subject-namespace"),
        Entry("subjects.*.kind", "subject-kind"),
        Entry("subjects.*.apiGroup", "subject-api-group"),
    ),
}


def add_details(registry: Registry) -> None:
    for owners, entries in _DETAILS.items():
        for entry in entries:
            registry.add((DETAIL_GROUP,), owners, entry)
