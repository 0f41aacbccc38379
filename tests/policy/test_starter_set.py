"""The starter set, the Policy page, and mends."""

import pytest

from tests.factories import KUBERNETES, drain, invocation, make_space, make_trigger, make_unit
from tests.support.consoles import Pages
from units.models import Batch, Run, RunResult, Trigger, TriggerResult
from units.queue.leases import claim

pytestmark = pytest.mark.postgres

GOOD = """\
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: app:1.0
    resources:
      limits: {cpu: 1, memory: 1Gi}
"""
UNLIMITED = GOOD.partition("    resources")[0]
FAULTY = {
    "schemas": GOOD + "  typo: 1\n",
    "pod-security": GOOD + "  hostPID: true\n",
    "limits": UNLIMITED,
    "no-latest": GOOD.replace(":1.0", ""),
    "no-placeholders": GOOD + "  hostname: confighubplaceholder\n",
    "no-plain-secrets": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  key: hunter2\n",
}
LIMITS = {"Policies": ["limits"]}


@pytest.fixture
def fleet(acme):
    """In prod, each unit but `good` breaks the policy that it is named after."""
    acme.admin.ok("DELETE", "spaces/dev/units/web")
    make_unit(acme.editor.actor, acme.space, "limits", UNLIMITED)
    acme.prod = make_space(acme.admin.actor, acme.org, "prod", labels={"env": "prod"})
    for slug, text in {**FAULTY, "good": GOOD}.items():
        make_unit(acme.editor.actor, acme.prod, slug, text)
    return acme


def counts(api, slug="starter-limits"):
    return {
        space["Space"]: (each["Passed"], each["Failed"], each["Pending"])
        for space in api.ok("GET", "policy")["Results"]
        for each in space["Triggers"]
        if each["Slug"] == slug
    }


def test_the_preview_closes_no_gate_and_foretells_each_one(fleet):
    choice = {"SpaceLabels": {"env": "prod"}}
    run = fleet.admin.ok("POST", "starter-set/preview", choice)
    drain()
    results = fleet.admin.ok("GET", f"runs/{run['ID']}/results")["Results"]
    foretold = {each["Unit"]: [found["Gate"] for found in each["TriggerResults"]] for each in results}
    assert foretold == {"good": [], **{name: [f"org-trigger/starter-{name}"] for name in FAULTY}}
    assert "hunter2" not in str(results)
    assert (Trigger.objects.count(), TriggerResult.objects.count()) == (0, 0)
    page = Pages(fleet.admin).client.get(f"/orgs/acme/runs/{run['ID']}?trigger=starter-limits&space=prod")
    assert {(row.cells[0].standing.passed, row.cells[0].standing.failed) for row in page.context["rows"]} == {(6, 1)}
    assert [each.unit.slug for each in page.context["page"]] == ["limits"]
    fleet.admin.ok("POST", "starter-set", choice)
    drain()
    units = fleet.admin.ok("GET", "spaces/prod/units")["Results"]
    assert {each["Slug"]: [*each["ApplyGates"]] for each in units} == foretold
    assert counts(fleet.viewer) == {"prod": (6, 1, 0)}


def test_a_preview_stops_when_its_admin_is_demoted_and_claims_nothing(fleet):
    fleet.admin.ok("PUT", "spaces/prod/roles/editor", {"Role": "admin"})
    run = fleet.editor.ok("POST", "spaces/prod/starter-set/preview", LIMITS)
    fleet.admin.ok("PUT", "spaces/prod/roles/editor", {"Role": "editor"})
    drain()
    page = Pages(fleet.editor).read(f"/orgs/acme/runs/{run['ID']}")
    assert "7 not checked" in page
    assert "Only an admin" in page


def test_turning_on_is_one_pass_and_a_repeat_does_nothing(fleet):
    first, again = (fleet.admin.ok("POST", "starter-set", {}) for _ in range(2))
    assert (len(first["Changed"]), first["Run"]["Total"], Run.objects.count()) == (6, 8, 1)
    assert (again["Changed"], again["Run"], again["Triggers"]) == ([], None, first["Triggers"])
    assert all(each["Trigger"] for each in fleet.viewer.ok("GET", "starter-set")["Results"])


def test_turning_on_tightens_and_never_loosens(fleet):
    def state(**choice):
        [trigger] = fleet.admin.ok("POST", "starter-set", LIMITS | choice)["Triggers"]
        drain()
        return trigger["Warn"], trigger["Disabled"]

    assert [state(Warn=True), state(), state(Warn=True)] == [(True, False), (False, False), (False, False)]
    fleet.admin.ok("PATCH", "triggers/starter-limits", {"Disabled": True})
    assert (state(), counts(fleet.viewer)["dev"]) == ((False, False), (0, 1, 0))
    refusal = fleet.admin.refused(409, "POST", "starter-set", {"SpaceLabels": {"env": "prod"}})
    assert "starter-limits exists, and differs in its space labels" in refusal["detail"]
    assert fleet.admin.slugs("triggers") == ["starter-limits"]


@pytest.mark.parametrize("choice", [{"Policies": []}, {"Policies": ["limit"]}, {"SpaceLabels": {"env": "prod"}}])
def test_a_bad_choice_is_named(acme, choice):
    for path in ("starter-set", "starter-set/preview"):
        assert next(iter(choice)) in str(acme.admin.refused(400, "POST", f"spaces/dev/{path}", choice))


def test_counts_follow_heads_versions_and_the_viewer(fleet):
    fleet.admin.ok("POST", "starter-set", LIMITS)
    assert counts(fleet.viewer) == {"dev": (0, 0, 1), "prod": (0, 0, 7)}
    drain()
    make_unit(fleet.editor.actor, fleet.prod, "new", GOOD)
    fleet.admin.ok("DELETE", "spaces/prod/units/good")
    fleet.admin.ok("PUT", "spaces/dev/roles/viewer", {"Role": "none"})
    assert counts(fleet.viewer) == {"prod": (5, 1, 1)}
    assert fleet.viewer.slugs("units?where=FailedTriggers ? 'org-trigger/starter-limits'") == ["limits"]
    assert fleet.viewer.slugs("units?where=LEN(PendingTriggers) = 1 OR FailedTriggers ? 'other'") == ["new"]
    pages = Pages(fleet.viewer)
    assert "1 pending" in pages.read("/orgs/acme/policy")
    listed = pages.read("/orgs/acme/policy/starter-limits")
    assert ("prod/limits" in listed, "dev/limits" in listed, "prod/new" in listed) == (True, False, False)
    assert "prod/new" in pages.read("/orgs/acme/policy/starter-limits?show=pending")
    fleet.admin.ok("PATCH", "triggers/starter-limits", {"Arguments": [{"Value": False}]})
    assert counts(fleet.viewer) == {"prod": (0, 0, 7)}


def test_a_mend_is_a_change_set_of_the_failing_units_that_one_can_edit(fleet):
    Pages(fleet.admin).press("/orgs/acme/starter-set", policies="limits", pod_security="baseline", turn_on=1)
    drain()
    fleet.admin.ok("PUT", "spaces/dev/roles/editor", {"Role": "viewer"})
    post, address = Pages(fleet.editor).client.post, "/orgs/acme/policy/starter-limits"
    assert post(f"{address}?space=dev", {"cpu": "1"}).status_code == 403
    assert "argument cpu" in post(address, {"cpu": "lots"}).text
    assert post(address, {"cpu": "1", "memory": "2Gi"}).status_code == 302
    drain()
    [item] = fleet.org.change_sets.get().items.all()
    assert (item.space.slug, item.slug, "memory: 2Gi" in item.text) == ("prod", "limits", True)
    assert counts(fleet.admin)["prod"] == (6, 1, 0)
    fleet.editor.ok("POST", "change-sets/1/merge", {"Digest": fleet.editor.ok("GET", "change-sets/1")["Digest"]})
    drain()
    assert counts(fleet.admin) == {"dev": (0, 1, 0), "prod": (7, 0, 0)}
    assert "nothing to mend" in post(address, {"cpu": "1"}).text
    assert fleet.org.change_sets.count() == 1


def test_one_change_set_mends_two_gates_and_touches_only_what_fails(fleet):
    privileged = "    securityContext: {privileged: true}\n"
    make_unit(fleet.editor.actor, fleet.prod, "both", UNLIMITED + privileged)
    make_unit(fleet.editor.actor, fleet.prod, "other", GOOD + privileged)
    fleet.admin.ok("POST", "starter-set", {})
    drain()
    pages, address = Pages(fleet.editor), "/orgs/acme/policy/starter-limits"
    assert "1 of these units also fails starter-pod-security" in pages.read(address)
    pages.press(address, cpu="1", memory="1Gi", **{f"{Trigger.objects.get(slug='starter-pod-security').pk}-also": "on"})
    items = fleet.org.change_sets.get().items.order_by("slug")
    assert [(each.slug, "privileged: false" in each.text) for each in items] == [
        ("both", True),
        ("limits", False),
        ("limits", False),
    ]
    fleet.editor.ok("POST", "change-sets/1/merge", {"Digest": fleet.editor.ok("GET", "change-sets/1")["Digest"]})
    drain()
    assert fleet.admin.ok("GET", "spaces/prod/units/both")["ApplyGates"] == {}


def test_the_pod_security_mend_meets_the_triggers_level(fleet):
    fleet.admin.ok("POST", "spaces/dev/starter-set", {"Policies": ["pod-security"], "PodSecurity": "restricted"})
    drain()
    Pages(fleet.editor).press("/orgs/acme/spaces/dev/policy/starter-pod-security")
    [item] = fleet.org.change_sets.get().items.all()
    assert (item.passed, "readOnlyRootFilesystem" in item.text) == (True, False)


def test_the_total_covers_spaces_that_are_not_shown_but_no_hidden_one(fleet):
    def total():
        [row] = Pages(fleet.viewer).client.get("/orgs/acme/policy?name=dev").context["rows"]
        return len(row.cells), row.total.passed, row.total.failed

    fleet.admin.ok("POST", "starter-set", LIMITS)
    drain()
    assert total() == (1, 6, 2)
    fleet.admin.ok("PUT", "spaces/prod/roles/viewer", {"Role": "none"})
    assert total() == (1, 0, 1)


def add(api, slug, scope=""):
    api.ok("POST", f"{scope}triggers", {"Slug": slug, "ToolchainType": KUBERNETES, **invocation("vet-limits")})


def test_triggers_added_one_by_one_share_a_pass(fleet):
    add(fleet.admin, "a", "spaces/prod/")
    add(fleet.admin, "b")
    add(fleet.admin, "c")
    drain()
    assert RunResult.objects.count() == 8
    assert counts(fleet.viewer, "c") == {"dev": (0, 1, 0), "prod": (6, 1, 0)}


def test_a_check_that_has_begun_or_is_anothers_is_not_joined(fleet):
    add(fleet.admin, "a")
    make_trigger(fleet.admin.actor, fleet.prod, "b", "vet-limits")  # without the token
    assert Run.objects.count() == 2
    claim(Batch.objects.earliest("pk").pk)
    add(fleet.admin, "c")
    assert Run.objects.latest("created_at").total == 8
