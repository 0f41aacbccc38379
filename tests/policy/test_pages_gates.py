"""The trigger form, and gates on the pages."""

from django.utils.html import strip_tags

from tests.factories import KUBERNETES, MANIFEST, drain, make_trigger
from units.models import Run
from units.policy.services.approvals import approve
from units.policy.services.checks import TRIGGERS_RUN
from units.store.services.revisions import save_text

SPACE = "/orgs/acme/spaces/dev"
UNIT = f"{SPACE}/units/web"


def test_saving_the_form_unchanged_keeps_the_results(site):
    trigger = make_trigger(site.users["admin"], site.space, "big", "cel-validate", "r.spec.replicas > 2")
    client = site.client("admin")
    assert "r.spec.replicas &gt; 2" in client.get(f"{SPACE}/triggers/big").text
    form = {"slug": "big", "event": "Mutation", "toolchain": KUBERNETES, "call-function": "cel-validate", "save": "1"}
    for expression, version in [("r.spec.replicas > 2", 1), ("r.spec.(", 1), ("true", 2)]:
        reply = client.post(f"{SPACE}/triggers/big", {**form, "call-argument-validation-expr": expression})
        trigger.refresh_from_db()
        assert (trigger.version, reply.status_code) == (version, 200 if "(" in expression else 302)


def test_a_gate_shows_with_its_line_and_can_be_checked_again(site):
    make_trigger(site.users["admin"], site.space, "big", "cel-validate", "r.spec.replicas > 2")
    client = site.client("editor")
    assert "Check pending" in client.get(SPACE).text
    drain()
    assert "Gated" in client.get(SPACE).text
    assert 'href="#L8"' in client.get(UNIT).text
    assert f"{UNIT}/revisions/2/lines/8" in client.get(f"{UNIT}/revisions/2").text
    assert "# one per zone</mark>" in client.get(f"{UNIT}/revisions/2/lines/8").text
    assert site.client("viewer").post(f"{UNIT}/revisions/2/check").status_code == 403
    assert "Pending" in client.post(f"{UNIT}/revisions/2/check", follow=True).text
    drain()
    run = Run.objects.filter(kind=TRIGGERS_RUN).latest("created_at")
    assert "the expression is false" in client.get(f"/orgs/acme/runs/{run.pk}").text


def test_a_review_starts_from_the_last_approved_revision(site):
    approve(actor=site.users["approver"], revision=site.unit.revisions.get(number=1))
    save_text(actor=site.users["editor"], unit=site.unit, text=MANIFEST.replace("1.4", "1.6"), base_number=2)
    client = site.client("approver")
    usual, previous = (client.get(f"{UNIT}/revisions/3{query}").text for query in ("", "?against=previous"))
    assert ("since revision 1, the last approved" in usual, "since revision 2" in previous) == (True, True)
    assert ["web:1.4" in strip_tags(page) for page in (usual, previous)] == [True, False]
