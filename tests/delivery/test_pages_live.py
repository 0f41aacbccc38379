"""Drift in the Live tab, and its two ways out."""

from tests.factories import drain
from tests.support.repository import git, put_on_git
from units.models import Actor, User
from units.policy.services.approvals import approve

UNIT = "/orgs/acme/spaces/dev/units/web"


def test_drift_is_shown_and_an_editor_applies_again(site):
    approve(actor=Actor(User.objects.get(username="approver")), revision=site.unit.revisions.latest("number"))
    put_on_git(Actor(User.objects.get(username="admin")), site.unit, drifted=True)
    editor, viewer = site.client("editor"), site.client("viewer")
    assert b"spec.replicas" in viewer.get(f"{UNIT}/live").content
    assert viewer.post(f"{UNIT}/plan").status_code == 403
    plan = editor.post("/orgs/acme/spaces/dev/plan").url
    drain()
    assert b"spec.replicas" in editor.get(plan).content
    assert viewer.post(f"{plan}/apply").status_code == 403
    editor.post(f"{plan}/apply")
    drain()
    assert git("show", "main:dev/web.yaml") == site.unit.head.text
    assert b"No drift" in viewer.get(f"{UNIT}/live").content
