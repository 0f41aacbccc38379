"""A run says where its functions found nothing, and what they warned of."""

import pytest

from console.web.core.addresses import link
from tests.factories import MANIFEST, drain, invocation, make_unit
from tests.store.test_api_files import imported

IMAGE = "example.com/shop/web:1.4"


def ended(api, *invocations, **fields):
    run = api.ok("POST", "runs", {"FunctionInvocations": invocations, **fields})
    drain()
    return api.ok("GET", f"runs/{run['ID']}")


@pytest.mark.parametrize(
    ("call", "nothing"),
    [
        (invocation("set-image", "wbe", IMAGE), 1),
        (invocation("set-image", "shop", IMAGE), 1),  # the word is in the text, so the unit is parsed
        (invocation("set-image", "web", IMAGE), 0),  # it already has that value
        (invocation("set-image-reference-by-uri", "example.com/shop/web", ":1.4"), 0),
        (invocation("set-image-reference-by-uri", "example.com/shop", ":1.4"), 1),
        (invocation("set-env-var", "shop", "A", "b"), 1),
        (invocation("set-replicas", 2), 0),
        (invocation("get-image", "wbe"), 1),
        (invocation("get-image", "web"), 0),
        (invocation("search-replace", "absent", "x"), 1),
        (invocation("cel-validate", "true"), 0),
        (invocation("cel-validate", "false") | {"WhereResource": "kind = 'Deploymnet'"}, 1),
    ],
)
def test_finding_nothing_differs_from_having_nothing_left_to_do(acme, call, nothing):
    run = ended(acme.editor, call)
    [result] = acme.editor.ok("GET", f"runs/{run['ID']}/results")["Results"]
    assert (run["Status"], run["Changed"], run["FoundNothing"]) == ("Succeeded", 0, nothing)
    assert (result["FoundNothing"], result["IdleSteps"]) == (bool(nothing), [0] * nothing)


@pytest.mark.parametrize(
    "call",
    [
        invocation("ensure-namespaces"),
        invocation("set-image-registry-by-registry", "example.com", "mirror.example.com"),
        invocation("set-namespace", "live", "old"),
        invocation("set-cel", '{"spec": {"replicas": 7}}'),
        invocation("set-path", "spec.replicas", "7"),
    ],
    ids=lambda call: call["FunctionName"],
)
def test_a_second_run_finds_what_the_first_one_wrote(acme, call):
    ended(acme.editor, invocation("ensure-namespaces"), invocation("set-namespace", "old"))
    ended(acme.editor, call)
    run = ended(acme.editor, call)
    assert (run["Status"], run["Changed"], run["FoundNothing"]) == ("Succeeded", 0, 0)


@pytest.mark.parametrize(("word", "warnings"), [("thé", 0), ("чай", 1)])
def test_a_change_of_encoding_is_a_warning(acme, word, warnings):
    imported(acme, {"menu.env": "A=café\nB=drink\n".encode("cp1252")})
    run = ended(acme.editor, invocation("search-replace", "drink", word))
    assert (run["Changed"], run["Warnings"]) == (1, warnings)


def test_the_page_makes_a_mistyped_name_plain(site):
    viewer, mistyped = site.client("viewer"), invocation("set-image", "wbe", IMAGE)
    assert "found nothing to read or change in the unit" in viewer.get(link(site.run(mistyped))).text
    assert "Step 2 found nothing" in viewer.get(link(site.run(invocation("set-replicas", 4), mistyped))).text

    make_unit(site.users["editor"], site.space, "other", MANIFEST.replace("name: web", "name: wbe"))
    page = viewer.get(link(site.run(mistyped))).text
    assert ("nothing found in 1" in page, "Check the arguments" in page) == (True, False)
