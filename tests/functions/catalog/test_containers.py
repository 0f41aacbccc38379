"""Containers' resources, defaults, registries and flags."""

import json
from fractions import Fraction

import pytest

from functions.errors import EngineError
from functions.toolchains.kubernetes.quantity import multiplied, parse_quantity
from tests.functions.helpers import DEPLOYMENT, HEAD, call, edit, error, open_unit, validate, values

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: shop\nspec:\n  containers:\n  - name: web\n"


def pod(**fields):
    return POD + "".join(f"    {key}: {json.dumps(value)}\n" for key, value in fields.items())


def settle(text, invocation):
    """The text after an edit, which a second run must leave as it is."""
    once = edit(text, invocation)
    assert edit(once, invocation) == once
    return once


def container(text, invocation):
    return open_unit(settle(text, invocation)).resources[0].data["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("value", "amount"),
    [("500m", Fraction(1, 2)), ("1Gi", 2**30), ("1E", 10**18), ("1E3", 1000), (".5k", 500), (0.1, Fraction(1, 10))],
)
def test_quantities_are_exact(value, amount):
    assert parse_quantity(value) == amount


@pytest.mark.parametrize("value", ["", "1K", "1 Gi", "1e9999999", "Mi", "١", "1\n", True, None, [1]])
def test_bad_quantities_are_refused(value):
    with pytest.raises(EngineError, match="not a quantity"):
        parse_quantity(value)


@pytest.mark.parametrize(
    ("quantity", "factor", "product"),
    [
        ("500m", 2, "1"),
        ("0.5", 3, "1500m"),
        ("512Mi", 2, "1Gi"),
        ("1.5Gi", 1, "1536Mi"),
        ("500M", 4, "2G"),
        ("5e2", 2, "1e3"),
    ],
)
def test_products_are_canonical(quantity, factor, product):
    assert multiplied(quantity, factor) == product


BARE = {"requests": {"cpu": 1}, "limits": {"cpu": 1.5, "memory": "1Gi"}}


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        (None, ("all", "", "1Gi", 2), {"requests": {"memory": "1Gi"}, "limits": {"memory": "2Gi"}}),
        (BARE, ("cap", "2", "", 1), BARE),
        (BARE, ("floor", "500m", "", 2), BARE),
        (BARE, ("cap", "500m", "", 4), BARE | {"requests": {"cpu": "500m"}}),
        (BARE, ("floor", "1", "", 2), BARE | {"limits": {"cpu": "2", "memory": "1Gi"}}),
        (BARE, ("cap", "2", "1Mi", 0), {"requests": {"cpu": 1, "memory": "1Mi"}}),
    ],
)
def test_set_container_resources(before, arguments, after):
    text = pod(resources=before) if before else POD
    assert container(text, call("set-container-resources", "web", *arguments))["resources"] == after


@pytest.mark.parametrize(
    ("cpu", "message"),
    [("", "both empty"), ("lots", "cpu: not a quantity"), ("-1", "negative"), ("1", "requests.cpu: not a quantity")],
)
def test_bad_resources_are_refused(cpu, message):
    text = pod(resources={"requests": {"cpu": "fast"}})
    assert message in error(text, call("set-container-resources", "*", "cap", cpu, "", 1))


def test_default_requests_keep_limits_and_stay_within_them():
    limits = {"cpu": "100m", "memory": "1Gi"}
    text = pod(resources={"requests": {"cpu": "10m", "memory": "512Mi"}, "limits": limits})
    result = container(text, call("set-pod-defaults", resources=True))["resources"]
    assert result == {"requests": {"cpu": "100m", "memory": "512Mi"}, "limits": limits}


def test_default_probes():
    probes, probe = call("set-pod-defaults", probes=True), {"tcpSocket": {"port": 1}, "periodSeconds": 3}
    copied = container(pod(startupProbe={"exec": {}}, livenessProbe=probe), probes)
    assert copied["readinessProbe"] == probe | {"initialDelaySeconds": 5, "periodSeconds": 10}
    assert copied["livenessProbe"] == probe
    assert "livenessProbe" not in container(pod(readinessProbe=probe), probes)
    assert container(pod(ports=[{"containerPort": 81}]), probes)["startupProbe"]["httpGet"]["port"] == 81


def test_pod_defaults_only_add_lines_and_keep_what_was_chosen():
    everything = call("set-pod-defaults", True, True, True, True, True)
    lines = iter(settle(DEPLOYMENT, everything).splitlines())
    assert all(line in lines for line in DEPLOYMENT.splitlines())
    chosen = {"imagePullPolicy": "Never", "securityContext": {"privileged": True, "capabilities": {"drop": []}}}
    result = container(pod(**chosen), everything)
    assert (result["imagePullPolicy"], result["securityContext"]["capabilities"]) == ("Never", {"drop": []})
    assert result["securityContext"]["privileged"] is False
    assert "pod-security.kubernetes.io/warn: restricted" in settle(HEAD.replace("ConfigMap", "Namespace"), everything)
    assert edit(HEAD, everything) == HEAD


@pytest.mark.parametrize(
    ("image", "old", "new", "moved"),
    [
        ("quay.io/shop/web:1@sha256:ab", "quay.io", "localhost:5000", "localhost:5000/shop/web:1@sha256:ab"),
        ("quay.io/shop/web", "quay.io/", "quay.io/mirror", "quay.io/mirror/shop/web"),
        ("quay.io/shopping/web", "quay.io/shop", "example.com", None),
        ("quay.io.example.com/web", "quay.io", "example.com", None),
        ("nginx:1.27", "", "mirror", "mirror/nginx:1.27"),
        ("shop/web", "", "example.com", "example.com/shop/web"),
        ("localhost/web", "", "example.com", None),
    ],
)
def test_images_move_between_registries(image, old, new, moved):
    assert settle(pod(image=image), call("set-image-registry-by-registry", old, new)) == pod(image=moved or image)
    assert edit(pod(image=image), call("set-image-registry-by-registry", old, new, "other")) == pod(image=image)


def test_container_flags():
    text = pod(args=["--log=a=b", "--log-format=json", "--verbose", 7])
    assert values(text, call("get-container-flag", "web", "log")) == ["a=b"]
    assert settle(text, call("set-container-flag", "*", "--log", "debug")) == text.replace("a=b", "debug")
    assert edit(text, call("set-container-flag", "web", "verbose", "true")) == text


@pytest.mark.parametrize(
    ("image_filter", "failed"),
    [
        ({}, []),
        ({"AllowRegexp": "^shop/"}, ["edge.example.com:5000/proxy"]),
        ({"AllowStrings": {"shop/web:1.0": True}}, ["edge.example.com:5000/proxy"]),
        ({"AllowRegexp": ".", "DenyStrings": {"shop/web:1.0": True}}, ["shop/web:1.0"] * 2),
        ({"DenyRegexp": "5000", "DenyStrings": {"shop/web:1.0": False}}, ["edge.example.com:5000/proxy"]),
    ],
)
def test_vet_images(image_filter, failed):
    result = validate(DEPLOYMENT, call("vet-images", json.dumps(image_filter)))
    assert [found["Value"] for found in result.get("FailedAttributes", [])] == failed
    assert result["Passed"] is not bool(failed)


@pytest.mark.parametrize(
    ("image_filter", "message"),
    [('{"Allow": "x"}', "unknown key"), ('{"DenyRegexp": "("}', "DenyRegexp"), ('{"AllowStrings": ["a"]}', "type map")],
)
def test_a_bad_image_filter_is_refused_quietly(image_filter, message, capfd):
    assert message in error(DEPLOYMENT, call("vet-images", image_filter))
    assert capfd.readouterr().err == ""
