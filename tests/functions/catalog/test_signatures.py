"""Scripts written for ConfigHub find the functions, parameters and constraints that they expect."""

import json
import re

import pytest

from functions.catalog import signature, signatures
from tests.functions.helpers import K8S
from tests.support.programs import SHARED, needs_shared

RECORDED = SHARED / "conformance/signatures.json"
FLAGS = ("RequiredParameters", "VarArgs", "Mutating", "Validating", "Hermetic", "Idempotent", "FunctionType")
DIGEST = "@sha256:" + "ab" * 32
SAMPLES = (
    *("", "*", "*x", "web", "Web", "-web", "web-", "9", "a" * 63, "a" * 64, "web\n", "A_B", "A=", "A=b=c", "1A=b"),
    *("a.b", "a..b", "a.b.", "a." * 9 + "b", "a." * 10 + "b", "a." * 11 + "b", "a__b", "a___b", "a b"),
    *("nginx:1.27", "nginx:", "example.com:5000/a/b", f"a/b{DIGEST}", ":1.27", ":" + "1" * 129, DIGEST, "@ab"),
)
# Where we differ on purpose.
MORE_PARAMETERS = {"set-default-names": ["name"], "set-namespace": ["old-namespace"]}
MORE_CONSTRAINED = {"label-key", "annotation-key"}  # must not be empty
BOUNDS = {("replicate", "replicas"): {"Min": 1, "Max": 1000}}


def accepted(parameter):
    return [sample for sample in SAMPLES if re.fullmatch(parameter.get("Regexp", "(?s).*"), sample)]


@needs_shared
@pytest.mark.parametrize(
    "recorded", json.loads(RECORDED.read_text()) if RECORDED.exists() else [], ids=lambda found: found["FunctionName"]
)
def test_signature_matches_the_recorded_one(recorded):
    name = recorded["FunctionName"]
    ours = signature(name)
    assert K8S in ours["Toolchains"]
    expected = {flag: recorded[flag] for flag in FLAGS}
    assert {flag: ours[flag] for flag in FLAGS} == expected
    assert (ours["OutputInfo"] or {}).get("OutputType") == recorded["OutputType"]
    names = [parameter["ParameterName"] for parameter in recorded["Parameters"]] + MORE_PARAMETERS.get(name, [])
    assert [parameter["ParameterName"] for parameter in ours["Parameters"]] == names
    for theirs, own in zip(recorded["Parameters"], ours["Parameters"], strict=False):
        wanted = theirs | BOUNDS.get((name, own["ParameterName"]), {})
        for key in ("DataType", "Required", "Min", "Max", "EnumValues"):
            assert own.get(key) == wanted.get(key), (own["ParameterName"], key)
        if own["ParameterName"] not in MORE_CONSTRAINED:
            assert accepted(own) == accepted(wanted), own["ParameterName"]


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ("vet-placeholders", "no-placeholders"),
        ("vet-celexpr", "cel-validate"),
        ("vet-schemas", "validate"),
        ("vet-approvedby", "is-approved"),
        *((f"{verb}-container-image", f"{verb}-image") for verb in ("get", "set")),
        *((f"{verb}-container-repository-uri", f"{verb}-image-uri") for verb in ("get", "set")),
        *((f"{verb}-container-image-reference", f"{verb}-image-reference") for verb in ("get", "set")),
    ],
)
def test_newer_names_are_the_same_functions(newer, older):
    assert signature(newer) == signature(older) | {"FunctionName": newer}


def test_examples_meet_their_own_constraints():
    for found in signatures():
        for parameter in found["Parameters"]:
            if "Example" in parameter and "Regexp" in parameter:
                assert re.fullmatch(parameter["Regexp"], parameter["Example"]), found["FunctionName"]
