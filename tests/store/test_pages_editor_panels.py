"""The fragments beside the editor."""

import html
import json
import re

import pytest

from functions.toolchains.table import TOOLCHAINS
from tests.factories import KUBERNETES, MANIFEST

UNIT = "/orgs/acme/spaces/dev/units/web"
NEW = "/orgs/acme/spaces/dev/new-unit"
SCALE = {"try-function": "set-replicas", "try-argument-replicas": "7", "run": "1"}


def send(client, address, text=MANIFEST, **fields):
    return client.post(address, {"base": 2, "toolchain": KUBERNETES, "text": text, **fields})


def edits(reply):
    found = re.search(r'data-edits="([^"]*)"', reply.text)
    return found and json.loads(html.unescape(found[1]))


def test_each_panel_opens_for_its_roles_alone(site):
    addresses = [f"{page}/{panel}" for page in (UNIT, NEW) for panel in ("preview", "try", "attributes")]
    expected = {"editor": [200] * 6, "viewer": [200, 200, 403, 403, 403, 403], "outsider": [404] * 6}
    for name, statuses in expected.items():
        client = site.client(name)
        assert [send(client, address).status_code for address in addresses] == statuses


def test_a_viewer_tries_only_functions_that_read(site):
    assert edits(send(site.client("editor"), f"{UNIT}/try", **SCALE)) == [[7, 8, "  replicas: 7  # one per zone\n"]]
    viewer = site.client("viewer")
    assert edits(send(viewer, f"{UNIT}/try", **SCALE)) is None
    assert "spec.replicas" in send(viewer, f"{UNIT}/try", **{"try-function": "get-replicas", "run": "1"}).text


def test_the_form_changes_only_its_own_workload_even_among_namesakes(site):
    client, twice = site.client("editor"), f"{MANIFEST}---\n{MANIFEST}"

    def change(workload, setter, *arguments):
        return send(client, f"{UNIT}/attributes", twice, workload=workload, setter=setter, argument=arguments)

    assert edits(change("Deployment shop/web (2)", "set-replicas", "4")) == [
        [21, 22, "  replicas: 4  # one per zone\n"]
    ]
    for refused in (
        change("Deployment shop/gone", "set-replicas", "4"),
        change("Deployment shop/web", "set-replicas", "-1"),
        change("Deployment shop/web", "set-replicas", "9" * 5000),
        change("Deployment shop/web", "set-image", "web"),
        change("Deployment shop/web", "set-namespace", "other"),
    ):
        assert ("Not changed." in refused.text, edits(refused)) == (True, None)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a: \0",
        "a: [",
        MANIFEST.replace("name: web", r'name: "\ud800"'),
        MANIFEST.replace("replicas: 2", "replicas: [1]") + "          env: [1, {name: {}}, {name: A, valueFrom: 3}]\n",
        MANIFEST.replace("- name: web", "- 3\n        - tty: true"),
    ],
)
def test_odd_text_gets_an_answer_from_every_panel(site, text):
    client = site.client("editor")
    change = {"workload": "Deployment shop/web", "setter": "set-env-var", "argument": ["web", "A", "\0"], **SCALE}
    for panel in ("preview", "try", "attributes"):
        assert send(client, f"{UNIT}/{panel}", text, **change).status_code == 200
        for toolchain in TOOLCHAINS:
            assert send(client, f"{NEW}/{panel}", text, toolchain=toolchain).status_code == 200
