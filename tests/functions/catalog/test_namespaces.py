"""Moving a unit to another namespace, and filling its namespace from a link."""

import pytest

from functions.linking import need_links
from functions.linking.needs import provided
from tests.functions.catalog.test_references import INGRESS, RBAC, TODO, manifest
from tests.functions.helpers import call, edit, open_unit, succeed
from tests.support.programs import SHARED, needs_shared

ADMISSION = "admissionregistration.k8s.io"
CRD = "apiextensions.k8s.io/{}/CustomResourceDefinition"
HOOKS = "webhooks: [{clientConfig: {service: {name: a, namespace: OLD}}}]"


def inside(resource_type, body="", namespace="OLD"):
    return manifest(resource_type, body, f", namespace: {namespace}")


def unit(*resources):
    return "---\n".join(resources).replace("OLD", "old")


def binding(namespace, subject_namespace, role="Role"):
    subject = f"{{kind: ServiceAccount, name: thing, namespace: {subject_namespace}}}"
    return inside(f"{RBAC}/RoleBinding", f"roleRef: {{kind: {role}, name: thing}}\nsubjects: [{subject}]", namespace)


def moved(text, *arguments):
    outcome = succeed(text, call("set-namespace", "new", *arguments))
    return outcome.config.text, outcome.warnings


def linked(text):
    """The text and its needs, once a link to the Namespace `new` has filled it."""
    offers = {"link": provided(open_unit(manifest("v1/Namespace", "").replace("thing", "new")))}
    opened = open_unit(text)
    config, memory = need_links.fill(opened, need_links.assess(opened, offers, []), ["link"])
    opened = open_unit(config.text)
    found = need_links.assess(opened, offers, memory)
    return config.text, found + need_links.unfillable(opened, found)


FOLLOWING = [
    manifest(f"{ADMISSION}/v1/MutatingWebhookConfiguration", HOOKS),
    manifest(f"{ADMISSION}/v1beta1/ValidatingWebhookConfiguration", HOOKS),
    manifest(CRD.format("v1"), "spec: {conversion: {webhook: {clientConfig: {service: {namespace: OLD}}}}}"),
    manifest(CRD.format("v1beta1"), "spec: {conversion: {webhookClientConfig: {service: {namespace: OLD}}}}"),
    manifest(CRD.format("v1"), "", ", annotations: {cert-manager.io/inject-ca-from: OLD/serving}"),
    manifest("apiregistration.k8s.io/v1beta1/APIService", "spec: {service: {namespace: OLD}}"),
    manifest(
        "apiregistration.k8s.io/v1/APIService", "", ", annotations: {cert-manager.io/inject-ca-from-secret: OLD/a}"
    ),
    manifest(f"{RBAC}beta1/ClusterRoleBinding", "subjects: [{kind: ServiceAccount, name: a, namespace: OLD}]"),
    manifest("kustomize.toolkit.fluxcd.io/v1beta2/Kustomization", "spec: {targetNamespace: OLD}"),
]
OUTWARD = [
    manifest("v1/PersistentVolume", "spec: {csi: {nodeStageSecretRef: {name: a, namespace: OLD}}}"),
    manifest("gateway.networking.k8s.io/v1beta1/HTTPRoute", "spec: {parentRefs: [{name: a, namespace: OLD}]}"),
    manifest(INGRESS, "", ", annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: OLD/ca}"),
    manifest(f"{RBAC}/ClusterRole", "rules: [{resources: [namespaces], resourceNames: [OLD]}]"),
]


@pytest.mark.parametrize("resource", FOLLOWING + OUTWARD)
def test_a_reference_follows_the_unit(resource):
    text = unit(inside("v1/Service"), resource)
    expected = text.replace("old", "new")
    assert moved(text) == moved(text, "old") == (expected, [])
    assert moved(text, "other") == (text, [])
    filled, needs = linked(text.replace("old", TODO))
    assert (filled, [need.state for need in needs]) == (expected, ["Filled"] * 2)


@pytest.mark.parametrize("resource", OUTWARD)
def test_a_reference_into_another_namespace_stays(resource):
    text = unit(inside("v1/Service"), resource.replace("OLD", "theirs"))
    assert moved(text) == (text.replace("old", "new"), [])
    assert edit(text, call("set-references-of-type", "v1/Namespace", "new")) == text.replace("old", "new")


@pytest.mark.parametrize("value", ["serving", "''", "7", "[a]"])
def test_a_malformed_ca_annotation_is_left_alone(value):
    text = manifest(CRD.format("v1"), "", f", annotations: {{cert-manager.io/inject-ca-from: {value}}}")
    assert moved(text) == (text, [])


@pytest.mark.parametrize(
    ("resources", "warned"),
    [
        ([inside("v1/Service"), binding("OLD", "OLD")], []),
        ([binding("OLD", "OLD")], []),
        ([inside("v1/Service"), binding(TODO, TODO)], []),
        ([inside("v1/Service"), binding("OLD", "monitoring")], ["subjects.0.namespace was moved out of monitoring"]),
        ([inside("v1/Service"), binding("team", "OLD")], ["metadata.namespace was moved out of team"]),
        (
            [inside("v1/ServiceAccount", namespace="kube-system"), binding("kube-system", "kube-system")],
            ["metadata.namespace was moved out of kube-system"],
        ),
    ],
)
def test_moving_what_the_unit_does_not_own_warns(resources, warned):
    _, warnings = moved(unit(*resources))
    assert len(warnings) == len(warned)
    assert all(part in warning for part, warning in zip(warned, warnings, strict=True))


def test_old_namespace_spares_the_others():
    text = unit(inside("v1/Service"), binding("kube-system", "OLD"))
    assert moved(text, "old") == (text.replace("old", "new"), [])


def test_the_namespace_object_and_host_names_move_only_with_old_namespace():
    pod = inside("v1/Pod", "spec: {containers: [{args: ['--peers=a.OLD.svc:1,b.theirs.svc,c.OLD.svc.cluster.local']}]}")
    text = unit(manifest("v1/Namespace", "").replace("thing", "OLD"), pod)
    assert moved(text, "old") == (text.replace("old", "new"), [])
    result, [first, second] = moved(text)
    assert result == text.replace("namespace: old", "namespace: new")
    assert "v1/Namespace /old still seems to name the namespace old, at metadata.name." in first
    assert "at spec.containers.0.args.0." in second


def test_the_api_servers_host_name_stays():
    pod = inside("v1/Pod", "spec: {containers: [{args: [kubernetes.default.svc, thing.default.svc]}]}", "default")
    result, _ = moved(unit(inside("v1/Service", namespace="default"), pod), "default")
    assert "[kubernetes.default.svc, thing.new.svc]" in result


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("{targetNamespace: OLD}", True),
        ("{namespaceSelector: {matchExpressions: [{key: name, values: [OLD]}]}}", True),
        ("{target: {kind: Namespace, name: OLD}}", True),
        ("{args: [--namespace, OLD]}", True),
        ("{args: ['--watch-namespaces=a,OLD']}", True),
        ("{args: [--secret=OLD/tls]}", True),
        ("{env: [{name: WATCH_NAMESPACE, value: OLD}]}", True),
        ("{user: 'system:serviceaccount:OLD:robot'}", True),
        ("{url: 'http://db.OLD/path'}", True),
        ("""{query: 'up{namespace="OLD"}'}""", True),
        ("{app: OLD, image: OLD/web, secretName: OLD-tls, namespace: OLDer, args: [--name, OLD]}", False),
    ],
)
def test_what_cannot_be_moved_is_reported(body, warns):
    assert len(moved(unit(inside("example.com/v1/Widget", f"spec: {body}")))[1]) == warns


def test_needs_show_the_placeholders_that_no_link_fills():
    container = f"{{name: a, args: [--team={TODO}, db.{TODO}.svc, {TODO}.{TODO}.svc]}}"
    text, needs = linked(inside("v1/Pod", f"spec: {{priority: 999999999, containers: [{container}]}}", TODO))
    assert f"[--team={TODO}, db.new.svc, {TODO}.new.svc]" in text
    left = {need.slot.value: (need.state, need.wanted_types) for need in needs if need.state != "Filled"}
    assert left == dict.fromkeys((999999999, f"--team={TODO}", f"{TODO}.new.svc"), ("Unmet", []))


@needs_shared
def test_a_link_fills_every_namespace_of_a_real_install():
    real = (SHARED / "corpus/kubernetes/ingress-nginx/deploy.yaml").read_text()
    text, needs = linked(real.replace("namespace: ingress-nginx", f"namespace: {TODO}"))
    assert text == real.replace("namespace: ingress-nginx", "namespace: new")
    assert [need.state for need in needs] == ["Filled"] * 17
