"""References between resources, and what units need and provide."""

import json
import re

import pytest

from functions.languages.schemas.kubernetes import _definitions
from functions.linking.needs import candidates, needs, provided
from functions.toolchains.table import get_toolchain
from functions.values import leaves
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S, attributes, call, edit, error, open_unit, values

TODO = "confighubplaceholder"
RBAC = "rbac.authorization.k8s.io/v1"


def manifest(resource_type, body, metadata=""):
    api_version, _, kind = resource_type.rpartition("/")
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: thing{metadata}}}\n{body}\n"


def setter_types(attribute):
    return [setter["Arguments"][0]["Value"] for setter in attribute["Info"]["SetterInvocations"]]


BINDING = manifest(
    f"{RBAC}/RoleBinding",
    f"roleRef: {{kind: ClusterRole, name: {TODO}}}\n"
    f"subjects:\n- {{kind: User, name: {TODO}-user}}\n- {{kind: ServiceAccount, name: {TODO}-robot, namespace: dev}}",
)
INGRESS = "networking.k8s.io/v1/Ingress"


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("v1/Namespace", manifest("v1/Service", "", ", namespace: OLD")),
        ("v1/Namespace", manifest("kustomize.toolkit.fluxcd.io/v1/Kustomization", "spec: {targetNamespace: OLD}")),
        ("v1/Secret", manifest(INGRESS, "spec: {tls: [{secretName: OLD}]}")),
        ("v1/Secret", manifest(INGRESS, "", ", annotations: {nginx.ingress.kubernetes.io/auth-secret: OLD}")),
        ("v1/Secret", manifest("storage.k8s.io/v1/StorageClass", "parameters: {adminSecretName: OLD}")),
        ("v1/Secret", manifest("v1/PodTemplate", "template: {spec: {imagePullSecrets: [{name: OLD}]}}")),
        ("v1/Service", manifest(INGRESS, "spec: {rules: [{http: {paths: [{backend: {service: {name: OLD}}}]}}]}")),
        ("v1/Service", manifest("extensions/v1beta1/Ingress", "spec: {backend: {serviceName: OLD}}")),
        ("v1/ConfigMap", manifest("v1/Pod", "spec: {initContainers: [{envFrom: [{configMapRef: {name: OLD}}]}]}")),
        (
            "v1/ServiceAccount",
            manifest("v1/ReplicationController", "spec: {template: {spec: {serviceAccountName: OLD}}}"),
        ),
        ("networking.k8s.io/v1/IngressClass", manifest(INGRESS, "spec: {ingressClassName: OLD}")),
        (
            "storage.k8s.io/v1/StorageClass",
            manifest("apps/v1/StatefulSet", "spec: {volumeClaimTemplates: [{spec: {storageClassName: OLD}}]}"),
        ),
    ],
)
def test_a_reference_is_read_written_and_needed(target, text):
    assert values(text, call("get-references-of-type", target)) == values(text, call("get-references")) == ["OLD"]
    assert edit(text, call("set-references-of-type", target, "new")) == text.replace("OLD", "new")
    assert attributes(text, call("get-needed")) == []
    [need] = attributes(text.replace("OLD", TODO), call("get-needed"))
    assert setter_types(need) == [target]


def test_the_kind_beside_a_name_is_respected():
    robot = edit(BINDING, call("set-references-of-type", "v1/ServiceAccount", "ci"))
    assert robot == BINDING.replace(f"{TODO}-robot", "ci")
    assert edit(BINDING, call("set-references-of-type", f"{RBAC}/Role", "view")) == BINDING
    assert f"{TODO}-user" not in values(BINDING, call("get-references"))
    assert setter_types(attributes(BINDING, call("get-needed"))[0]) == [f"{RBAC}/Role", f"{RBAC}/ClusterRole"]


def test_resource_names_count_only_in_rules_about_that_type():
    rules = "".join(f"\n- {{resources: [{name}], resourceNames: [{TODO}-{name}]}}" for name in ("secrets", "pods"))
    role = manifest(f"{RBAC}/Role", f"rules:{rules}")
    assert [setter_types(need) for need in attributes(role, call("get-needed"))] == [["v1/Secret"]]
    assert edit(role, call("set-references-of-type", "v1/ConfigMap", "x")) == role
    assert edit(role, call("set-references-of-type", "v1/Secret", "x")) == role.replace(f"{TODO}-secrets", "x")


def test_only_the_part_that_holds_a_placeholder_is_needed():
    assert attributes(DEPLOYMENT.replace("web:1.0", f"web:{TODO}"), call("get-needed")) == []
    [need] = attributes(DEPLOYMENT.replace("5000/proxy", f"5000/{TODO}:2"), call("get-needed"))
    assert need["Path"] == "spec.template.spec.containers.1.image#uri"
    assert [*need["Info"]] == ["SetterInvocations"]
    hosts = manifest(INGRESS, f"spec: {{rules: [{{host: {TODO}.example.com}}, {{host: a.{TODO}}}, {{host: 7}}]}}")
    assert [need["Path"] for need in attributes(hosts, call("get-needed"))] == ["spec.rules.1.host#domain"]


def test_live_resources_are_offered_as_their_own_type():
    live, own = attributes(HEAD, call("get-provided"), live_state=manifest("example.com/v1/Widget", ""))
    assert (live["Value"], live["InLiveState"], own["Value"]) == ("thing", True, "settings")
    assert "InLiveState" not in own
    assert live["Info"]["GetterInvocation"]["Arguments"][0]["Value"] == "example.com/v1/Widget"
    assert "LiveState cannot be read: line" in error(HEAD, call("get-provided"), live_state="a: [")


def test_needs_meet_provided_values_of_the_right_kind():
    offers = [manifest(kind, "") for kind in (f"{RBAC}/Role", "v1/ServiceAccount")]
    offers += [manifest(f"{RBAC}/ClusterRole", "").replace("thing", name) for name in ("view", "edit", "view", TODO)]
    offered = provided(open_unit("---\n".join(offers)))
    found = {need.value: candidates(need, offered) for need in needs(open_unit(BINDING))}
    assert found == {TODO: ["edit", "view"], f"{TODO}-user": [], f"{TODO}-robot": ["thing"]}


def test_properties_need_a_namespace():
    text, options = f"# app\nconfigHub.kubernetes.namespace = {TODO}\n", {"toolchain": "AppConfig/Properties"}
    assert [setter_types(need) for need in attributes(text, call("get-needed"), **options)] == [["v1/Namespace"]]
    assert edit(text, call("set-references-of-type", "v1/Namespace", "dev"), **options) == text.replace(TODO, "dev")


def test_ensure_namespaces_skips_cluster_scoped_types():
    definition = "spec: {group: example.com, scope: Cluster, names: {kind: Zone}}"
    kinds = ("v1/PersistentVolume", "scheduling.k8s.io/v1beta1/PriorityClass", "example.com/v2/Zone")
    text = "---\n".join(manifest(kind, "") for kind in kinds)
    text += "---\n" + manifest("apiextensions.k8s.io/v1/CustomResourceDefinition", definition)
    assert edit(text, call("ensure-namespaces")) == text
    for before in (HEAD, HEAD + "  namespace:\n"):
        assert edit(before, call("ensure-namespaces")) == f"{HEAD}  namespace: {TODO}\n"
    assert values(HEAD, call("ensure-namespaces"), call("get-needed-namespaces")) == [TODO]
    assert values(DEPLOYMENT, call("ensure-namespaces"), call("get-needed-namespaces")) == []


def sample(schema, path=""):
    """A value with every field of a schema, in which each string is its own path."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return {} if name.endswith("ObjectMeta") else sample(_definitions()[name], path)
    if "items" in schema:
        return [sample(schema["items"], path)]
    return {key: sample(field, f"{path}/{key}") for key, field in schema.get("properties", {}).items()} or path


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
@pytest.mark.parametrize(
    "owner", ["apps/v1/Deployment", "extensions/v1beta1/DaemonSet", "argoproj.io/v1alpha1/Rollout"]
)
def test_every_name_in_the_pod_schema_is_a_reference(owner, kind):
    pod = sample({"$ref": "io.k8s.api.core.v1.PodSpec"})
    expected = [path for _, path in leaves(pod) if re.search(rf"(?i){kind}\w*/?name$", path)]
    text = manifest(owner, f"spec: {json.dumps({'template': {'spec': pod}})}")
    assert len(expected) >= 8
    assert sorted(values(text, call("get-references-of-type", f"v1/{kind}"))) == sorted(expected)


@pytest.mark.parametrize("target", ["apps/v1/Deployment", "apps/v1beta2/Deployment", "extensions/v1beta1/Deployment"])
@pytest.mark.parametrize("version", ["v1", "v2beta2", "v2"])
def test_any_version_refers_to_any_version(target, version):
    body = f"spec: {{scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: {TODO}}}}}"
    text = manifest(f"autoscaling/{version}/HorizontalPodAutoscaler", body)
    assert edit(text, call("set-references-of-type", target, "web")) == text.replace(TODO, "web")
    [need] = needs(open_unit(text))
    assert candidates(need, provided(open_unit(manifest(target, "")))) == ["thing"]
    namesake = text.replace("apps/v1", "apps.example.com/v1")
    assert edit(namesake, call("set-references-of-type", target, "web")) == namesake


def test_no_kind_is_registered_in_two_versions():
    registry = get_toolchain(K8S).registry
    owners = {owner for by_type in registry.groups.values() for owner in by_type}
    assert {*map(registry.known_type, owners)} == owners


@pytest.mark.parametrize(
    ("target", "owner", "key"),
    [
        ("v1/Secret", INGRESS, "nginx.ingress.kubernetes.io/auth-tls-secret"),
        ("v1/Secret", "apiregistration.k8s.io/v1/APIService", "cert-manager.io/inject-ca-from-secret"),
        ("cert-manager.io/v1/Certificate", "apiregistration.k8s.io/v1/APIService", "cert-manager.io/inject-ca-from"),
    ],
)
def test_a_new_name_keeps_the_namespace_before_it(target, owner, key):
    text = manifest(owner, "", f", annotations: {{{key}: shop/OLD}}")
    assert edit(text, call("set-references-of-type", target, "new")) == text.replace("OLD", "new")
    [found] = attributes(text, call("get-references-of-type", target))
    assert edit(text, call("set-attributes", json.dumps([found | {"Value": "new"}]))) == text.replace("OLD", "new")
