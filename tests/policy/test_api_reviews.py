"""The review inbox, the changed fields and a revision's plan, by REST."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, drain, make_space, make_unit
from tests.support.repository import put_on_git

pytestmark = pytest.mark.postgres

WEB = "spaces/dev/units/web"


def save(acme, text):
    acme.editor.ok("PUT", f"{WEB}/data", text.encode(), if_match="*")


def inbox(caller, path="reviews?limit=2"):
    reply = caller.ok("GET", path)
    rows = [(row["Unit"], row["Standing"]) for row in reply["Results"]]
    return rows + (inbox(caller, reply["Next"]) if reply["Next"] else [])


def test_what_waits_for_the_caller_comes_first(acme):
    prod = make_space(acme.admin.actor, acme.org, "prod", required_approvals=2)
    make_unit(acme.approver.actor, prod, "own")
    for slug in ("approved", "objected", "older", "newer"):
        make_unit(acme.editor.actor, prod, slug)
    acme.approver.ok("POST", "spaces/prod/units/approved/revisions/1/approvals", {})
    acme.approver.ok("POST", "spaces/prod/units/objected/revisions/1/change-requests", {"Comment": "No"})
    mine = [("older", "WaitingForYou"), ("newer", "WaitingForYou")]
    rest = [("own", "YourOwnWork"), ("approved", "YouApproved"), ("objected", "YouRequestedChanges")]
    assert inbox(acme.approver) == mine + rest
    assert inbox(acme.approver, "reviews?mine=true") == mine
    assert [standing for _, standing in inbox(acme.editor)] == ["WaitingForOthers"] * 5
    acme.admin.ok("PUT", "spaces/prod/roles/approver", {"Role": "none"})
    assert inbox(acme.approver) == []


def test_the_inbox_makes_no_more_queries_as_it_grows(acme):
    def count_with(slug):
        make_unit(acme.editor.actor, make_space(acme.admin.actor, acme.org, slug, required_approvals=1))
        with CaptureQueriesContext(connection) as queries:
            acme.admin.ok("GET", "reviews")
        return len(queries)

    acme.admin.ok("GET", "reviews")  # The first use of a token is noted.
    assert count_with("one") == count_with("two")


def test_fields_are_compared_with_the_last_approved_revision(acme):
    acme.approver.ok("POST", f"{WEB}/revisions/1/approvals", {})
    save(acme, MANIFEST.replace("1.4", "1.5"))
    save(acme, MANIFEST.replace("1.4", "1.5").replace("replicas: 2", "paused: null"))
    reply = acme.viewer.ok("GET", f"{WEB}/field-changes")
    assert (reply["From"], reply["To"], reply["OnlyFormatting"]) == (1, 3, False)
    assert {c["Path"]: {side: c[side] for side in ("Before", "After") if side in c} for c in reply["Changes"]} == {
        "spec.paused": {"After": None},
        "spec.replicas": {"Before": 2},
        "spec.template.spec.containers.?name=web.image": {
            "Before": "example.com/shop/web:1.4",
            "After": "example.com/shop/web:1.5",
        },
    }
    assert [change["Path"] for change in acme.viewer.ok("GET", f"{WEB}/field-changes?from=0")["Changes"]] == [""]
    acme.viewer.refused(404, "GET", f"{WEB}/field-changes?from=4")


@pytest.mark.parametrize(
    ("text", "only_formatting"),
    [
        (MANIFEST.replace('"', "'").replace("one per zone", "enough").replace("\n", "\r\n"), True),
        (MANIFEST.replace("replicas: 2", 'replicas: "2"'), False),
    ],
    ids=["quotes, comment and line ends", "type"],
)
def test_formatting_is_told_from_data(acme, text, only_formatting):
    save(acme, text)
    assert acme.viewer.ok("GET", f"{WEB}/field-changes")["OnlyFormatting"] is only_formatting


@pytest.mark.parametrize("value", [".nan", ".inf", r'"\0"'])
def test_values_that_json_cannot_carry_break_no_reply(acme, value):
    save(acme, MANIFEST.replace("replicas: 2", f"replicas: {value}"))
    assert len(acme.viewer.ok("GET", f"{WEB}/field-changes")["Changes"]) == 1
    assert len(acme.viewer.ok("GET", "fleet?path=spec.replicas")["Results"]) == 1


def test_a_plan_belongs_to_its_revision_and_goes_out_of_date(acme):
    put_on_git(acme.admin.actor, acme.unit)
    run = acme.editor.ok("POST", f"{WEB}/plan", {})
    drain()
    save(acme, f"{MANIFEST}# two\n")
    acme.viewer.refused(404, "GET", f"{WEB}/revisions/2/plan")
    plan = acme.viewer.ok("GET", f"{WEB}/revisions/1/plan")
    assert (plan["RunID"], plan["Outdated"], plan["Plan"]["Steps"][0]["Action"]) == (run["ID"], False, "Create")
    acme.editor.ok("POST", f"{WEB}/apply", {})
    drain()
    assert acme.viewer.ok("GET", f"{WEB}/revisions/1/plan")["Outdated"]


def test_a_tag_is_listed_as_written_and_a_directive_is_unlisted(acme):
    save(acme, MANIFEST.replace("replicas: 2", "replicas: !!int 2"))
    reply = acme.viewer.ok("GET", f"{WEB}/field-changes")
    [change] = reply["Changes"]
    assert (change["Before"], change["After"], change["AsWritten"]) == ("2", "!!int 2", True)
    assert (reply["OnlyFormatting"], reply["Unlisted"]) == (False, False)
    save(acme, f"%YAML 1.1\n---\n{MANIFEST}")
    reply = acme.viewer.ok("GET", f"{WEB}/field-changes?from=1")
    assert (reply["Changes"], reply["OnlyFormatting"], reply["Unlisted"]) == ([], False, True)
