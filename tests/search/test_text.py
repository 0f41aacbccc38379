"""Plain text search over heads, and what NOT and IS NULL may tell of a hidden upstream."""

import html
import re
from urllib.parse import urlencode

import pytest

from tests.factories import MANIFEST, drain, invocation, make_space, make_unit
from units.models import Filter, Unit
from units.search.queries import text as text_search
from units.search.queries.text import MatchedLine, matched_lines

pytestmark = pytest.mark.postgres

NOTES = ["100%", "1000", "a_b", "axb", "c:\\d", "c:d", "it's", "ÉTÉ", "ete", "日本_語", "😀", "a.*b (x", "x  y", "<b>%"]


def found(api, route="units", **query):
    return api.slugs(f"{route}?{urlencode(query)}")


def test_text_is_found_as_text_in_the_comments_of_any_toolchain(acme):
    bodies = [("Kubernetes/YAML", MANIFEST), ("AppConfig/TOML", "k = 2\n"), ("OpenTofu/HCL", "k = 2\n")]
    texts = {"web": MANIFEST}
    for number, note in enumerate(NOTES):
        toolchain, body = bodies[number % 3]
        texts[f"u{number}"] = f"{body}# {note}\n"
        make_unit(acme.editor.actor, acme.space, f"u{number}", texts[f"u{number}"], toolchain=toolchain)
    for wanted in [*NOTES, "%", "_", "\\", "été", "'", " y", "2\n# A", "absent"]:
        expected = {slug for slug, text in texts.items() if wanted.lower() in text.lower()}
        assert set(found(acme.viewer, text=wanted)) == expected, wanted
    assert "NUL" in acme.viewer.refused(400, "GET", "units?text=a%00")["detail"]
    assert "column 7" in acme.viewer.refused(400, "GET", "units?text=a&where=Slug+%3D")["detail"]


def test_only_visible_heads_are_searched_and_a_run_can_take_them(acme):
    make_unit(acme.editor.actor, acme.space, "marked", f"{MANIFEST}# todo\n")
    make_unit(acme.editor.actor, acme.space, "done", f"{MANIFEST}# todo\n")
    acme.editor.ok("PUT", "spaces/dev/units/done/data", MANIFEST.encode(), **{"If-Match": "*"})
    make_unit(acme.admin.actor, make_space(acme.admin.actor, acme.org, "prod"), "hidden", f"{MANIFEST}# todo\n")
    acme.admin.ok("PUT", "spaces/prod/roles/editor", {"Role": "none"})
    assert found(acme.editor, text="TODO") == found(acme.editor, "spaces/dev/units", text="TODO") == ["marked"]
    assert len(acme.editor.ok("GET", "fleet?text=todo")["Results"]) == 1
    acme.editor.ok("POST", "filters", {"Slug": "todo", "Where": "Text ~ 'todo'"})
    acme.editor.ok("POST", "runs", {"Filter": "todo", "FunctionInvocations": [invocation("set-replicas", 7)]})
    drain()
    assert found(acme.admin, text="replicas: 7") == ["marked"]


def test_a_hidden_upstream_is_null(acme):
    upstream = make_unit(acme.admin.actor, make_space(acme.admin.actor, acme.org, "base"), "origin")
    Unit.objects.filter(slug="web").update(upstream=upstream, upstream_revision_number=1)
    acme.admin.ok("PUT", "spaces/base/roles/viewer", {"Role": "none"})
    for where in [
        "UpstreamUnitID IS NOT NULL",
        "Upstream.Slug = 'origin'",
        "Upstream.HeadRevisionNum = HeadRevisionNum",
    ]:
        assert (found(acme.admin, where=where), found(acme.viewer, where=where)) == (["web"], [])
        assert found(acme.viewer, where=f"NOT {where}") == ["web"]


def test_texts_are_fetched_a_chunk_at_a_time(world, monkeypatch, django_assert_num_queries):
    for number in range(5):
        make_unit(world.editor, world.space, f"u{number}")
    monkeypatch.setattr(text_search, "CHUNK_BYTES", 2 * len(MANIFEST))
    with django_assert_num_queries(1 + 3):
        among = text_search.heads_passing(Unit.objects.all(), lambda text: "kind" in text, negated=False)
    assert Unit.objects.filter(among).count() == 6


def test_matched_lines(world):
    text = f"\ufeffa: é hit hit\r\nb: 1\r\n# {'x' * 500}HIT{'y' * 500}\r\nc: hit\r\n"
    unit = make_unit(world.editor, world.space, "long", text, toolchain="AppConfig/YAML")
    where = "Text ILIKE '%hit%' AND NOT Text LIKE '%b: 1%' OR Text !~ 'a:'"
    assert matched_lines(Unit.objects.filter(pk=unit.pk), where, 2)[unit.pk] == [
        MatchedLine(1, "a: é ", "hit", " hit"),
        MatchedLine(3, "…" + "x" * 80, "HIT", "y" * 80 + "…"),
    ]


@pytest.mark.parametrize("address", ["/orgs/acme/search", "/orgs/acme/spaces/dev"])
def test_the_box_shows_lines_and_leads_to_a_run_and_a_saved_filter(site, address):
    make_unit(site.users["editor"], site.space, "noted", f"# see <b>50%</b>\n{MANIFEST}")
    client = site.client("editor")
    page = client.get(address, {"text": "<B>50%"}).text
    assert "1 unit matches" in page
    assert "# see <mark>&lt;b&gt;50%</mark>&lt;/b&gt;" in page
    assert "1 unit matches now" in client.get(html.unescape(re.search(r'href="([^"]*new-run\?[^"]*)"', page)[1])).text
    saved = client.post(f"/orgs/acme/search?{urlencode({'text': '<B>50%'})}", {"slug": "half"}, follow=True).text
    assert Filter.objects.get().where.startswith("Text ")
    assert "Line 1" in saved


def test_the_fleet_and_blame_take_a_path_of_any_depth(acme):
    assert "example.com/shop/web:1.4" in str(acme.viewer.ok("GET", "fleet?path=**.image")["Results"])
    blamed = acme.viewer.ok("GET", "spaces/dev/units/web/blame?path=**.image")["Results"]
    assert [each["Path"] for each in blamed] == ["spec.template.spec.containers.0.image"]
