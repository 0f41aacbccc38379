"""The checks on limits, image tags and Secrets, and the function that writes missing limits."""

import pytest

from tests.functions.helpers import call, edit, error, validate

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\nspec:\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
CUSTOM = "apiVersion: example.com/v1\nkind: App\nmetadata: {name: app}\nspec:\n"


def failed(text, *invocation):
    result = validate(text, call(*invocation))
    paths = [each["Path"] for each in result.get("FailedAttributes", [])]
    assert result["Passed"] == (not paths)
    return paths


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        ("containers: [{name: a, resources: {limits: {cpu: 1, memory: 1Gi}}}]", []),
        ("containers: [{name: a, resources: {limits: {cpu: 0, memory: 1Gi}}}]", ["spec.containers.0"]),
        ("containers: [{image: a, resources: null}]", ["spec.containers.0"]),
        ("initContainers: [{name: a}]\n  ephemeralContainers: [{name: b}]", ["spec.initContainers.0"]),
        ("resources: {limits: {cpu: 1}}\n  containers: [{name: a, resources: {limits: {memory: 1Gi}}}]", []),
    ],
)
def test_limits_are_asked_for_and_mended(spec, paths):
    text = f"{POD}  {spec}\n"
    mended = edit(text, call("set-missing-limits", "1", "1Gi"))
    assert (failed(text, "vet-limits"), failed(mended, "vet-limits"), mended != text) == (paths, [], bool(paths))


def test_the_cpu_limit_can_be_waived():
    text = POD + "  containers: [{name: a, resources: {limits: {memory: 1Gi}}}]\n"
    assert (failed(text, "vet-limits"), failed(text, "vet-limits", False)) == (["spec.containers.0"], [])


def test_a_written_limit_is_at_least_the_request_and_replaces_none():
    text = POD + "  containers: [{name: a, resources: {requests: {memory: 2Gi}, limits: {cpu: 100m}}}]\n"
    assert edit(text, call("set-missing-limits", "1", "1Gi")) == text.replace("100m", "100m, memory: 2Gi")
    assert "both empty" in error(text, call("set-missing-limits", "", ""))
    assert "more than 0" in error(text, call("set-missing-limits", "0", ""))


@pytest.mark.parametrize(
    ("image", "passes"),
    [
        ("app:1", True),
        ("app:latest-alpine", True),
        ("app:latest@sha256:" + "a" * 64, True),
        ("${IMAGE}", True),
        ("app:latest", False),
        ("app", False),
        ("registry.example.com:5000/app", False),
    ],
)
def test_a_containers_image_needs_a_tag(image, passes):
    assert (not failed(f"{POD}  initContainers: [{{name: a, image: '{image}'}}]\n", "vet-image-tags")) == passes


@pytest.mark.parametrize(
    ("spec", "passes"),
    [
        ("image: shop/app", True),
        ("values: {image: {repository: shop/app}}", True),
        ("values: {image: {repository: shop/app, tag: latest}}", False),
        ("values: {image: {tag: latest}}", False),
        ("template: {spec: {containers: [{name: a, image: shop/app}]}}", False),
    ],
)
def test_a_chart_or_an_operator_may_supply_the_tag(spec, passes):
    assert (not failed(f"{CUSTOM}  {spec}\n", "vet-image-tags")) == passes


@pytest.mark.parametrize(
    ("body", "paths"),
    [
        ("data: {}", []),
        ("stringData: {a: '', b: confighubplaceholder, c: 'ENC[AES256_GCM,data:eA==,type:str]'}", []),
        ("data:\n  a: hunter2 # was hunter2\nstringData: {b: 0}", ["data.a", "stringData.b"]),
        ("stringData: hunter2", ["stringData"]),
    ],
)
def test_plain_secrets_are_named_and_never_shown(body, paths):
    text = f"{SECRET}{body}\n"
    assert failed(text, "vet-no-plain-secrets") == paths
    assert "hunter2" not in str(validate(text, call("vet-no-plain-secrets")))
