"""Checking unsaved text over REST."""

from tests.factories import KUBERNETES, MANIFEST, invocation
from units.models import Revision

CHECK = "spaces/dev/units/web/check"


def add_trigger(acme, path, slug, *call, **fields):
    body = {"Slug": slug, "Event": "Mutation", "ToolchainType": KUBERNETES, **invocation(*call), **fields}
    acme.admin.ok("POST", path, body)


def places(reply):
    return [(each["Check"], each["Severity"], each["Line"]) for each in reply["Problems"]]


def test_problems_have_the_lines_of_the_text_as_sent_though_a_trigger_would_move_them(acme):
    add_trigger(acme, "spaces/dev/triggers", "owner", "set-label", "owner", "shop")
    add_trigger(acme, "triggers", "complete", "no-placeholders")
    add_trigger(acme, "spaces/dev/triggers", "big", "cel-validate", "r.spec.replicas > 2", Warn=True)
    text = MANIFEST.replace("example.com/shop/web:1.4", "confighubplaceholder") + "          imagePul: Never\n"
    revisions = Revision.objects.count()

    for reply in (
        acme.viewer.ok("POST", CHECK, {"Data": text}),
        acme.viewer.ok("POST", CHECK, {"Data": "\ufeff" + text.replace("\n", "\r\n")}),
        acme.admin.ok("POST", "spaces/dev/check", {"ToolchainType": KUBERNETES, "Data": text}),
    ):
        assert places(reply)[0] == ("org-trigger/complete", "Error", 13)
        assert {("trigger/big", "Warning", 8), ("schema", "Warning", 14)} <= set(places(reply))
        assert (reply["Passed"], reply["Mutators"], reply["PassedChecks"]) == (False, ["owner"], ["trigger/owner"])
        assert "+    owner: shop" in reply["Diff"]
        assert reply["Resources"] == [{"ResourceType": "apps/v1/Deployment", "ResourceName": "shop/web", "Line": 2}]
    assert Revision.objects.count() == revisions


def test_the_schema_gates_only_as_a_trigger_and_a_long_list_is_cut(acme):
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndta: {}\n"
    reply = acme.viewer.ok("POST", CHECK, {"Data": text})
    assert (reply["Passed"], places(reply), reply["Diff"]) == (True, [("schema", "Warning", 4)], "")

    add_trigger(acme, "spaces/dev/triggers", "valid", "validate")
    assert places(acme.viewer.ok("POST", CHECK, {"Data": text})) == [("trigger/valid", "Error", 4)]
    many = "---\n".join(text.replace("name: a", f"name: a{number}") for number in range(101))
    reply = acme.viewer.ok("POST", CHECK, {"Data": many})
    assert (len(reply["Problems"]), reply["Problems"][-1]["Line"], reply["Truncated"]) == (100, 499, True)


def test_bad_input_is_refused(acme):
    assert "line 2" in str(acme.viewer.refused(400, "POST", CHECK, {"Data": "a: 1\nb: 2: 3\n"}))
    for body in ({}, {"Data": 1}, {"Data": "a: \0"}):
        acme.viewer.refused(400, "POST", CHECK, body)
    acme.admin.refused(400, "POST", "spaces/dev/check", {"ToolchainType": "Nothing", "Data": ""})
