"""Paging, the palette's suggestions, and the page that confirms a bulk action."""

import re

import pytest

from console.web.core.paging import paginate
from tests.factories import MANIFEST, drain, make_space, make_unit
from tests.support.repository import put_on_git
from units.delivery.services.operations import start_operation
from units.lineage.services.clones import clone_unit
from units.models import OperationKind, Run, SpaceRole, Unit, User
from units.policy.services.approvals import approve
from units.store.services.revisions import save_text

ORG = "/orgs/acme"


def test_a_page_is_read_without_counting(site, django_assert_num_queries):
    users = User.objects.order_by("username")
    with django_assert_num_queries(1):
        page = paginate(users, "2", 2)
        assert (page.start_index(), page.end_index(), page.has_next(), page.total) == (3, 4, True, None)
    last = paginate(users, "99", 2)
    assert (last.number, last.has_next(), last.total, [user.username for user in last]) == (3, False, 5, ["viewer"])


def test_the_palette_suggests_only_what_the_user_may_see(site):
    vault = make_space(site.users["admin"], site.org, "web-vault")
    make_unit(site.users["admin"], vault, "keys")
    SpaceRole.objects.create(space=vault, membership=site.users["viewer"].user.memberships.get(), role="none")

    def names(role, typed):
        return re.findall("<span>(.*?)</span>", site.client(role).get(f"{ORG}/palette", {"q": typed}).text)

    assert names("admin", "WEB") == ["dev/web", "web-vault", "web-vault/keys"]
    assert names("viewer", "web") == ["dev/web"]
    assert names("admin", "vault/ke") == ["web-vault/keys"]
    assert (names("admin", "new space"), names("viewer", "new space")) == (["New space"], [])


def send(client, address, **fields):
    digest = re.search('name="digest" value="(.*?)"', client.get(address).text)[1]
    return client.post(address, {"digest": digest, **fields})


@pytest.mark.parametrize("action", ["upgrade", "plan", "refresh", "destroy"])
def test_a_run_takes_the_very_units_that_were_shown(site, action):
    admin = site.users["admin"]
    upstream = make_unit(admin, site.space, "bystander")
    clone = clone_unit(actor=admin, unit=upstream, space=site.space, slug="taken")
    save_text(actor=admin, unit=upstream, text=f"{MANIFEST}# more\n", base_number=1)
    approve(actor=site.users["approver"], revision=clone.head)
    put_on_git(admin, clone)
    start_operation(actor=admin, organization=site.org, kind=OperationKind.APPLY, unit=clone)
    drain()

    address = f"{ORG}/spaces/dev/bulk?do={action}&unit={upstream.pk}"
    assert "None of these units can take part" in site.client("approver").get(address).text
    address += f"&unit={clone.pk}"
    assert site.client("viewer").get(address).status_code == 403
    page = site.client("approver").get(address).text
    assert (" 1 unit</h1>" in page, "dev/taken" in page, "dev/bystander" in page) == (True, True, False)
    reply = send(site.client("approver"), address, allow_destructive="on", description="Asked for")
    run = Run.objects.get(kind=action.title(), description="Asked for")
    assert (reply.url, run.total) == (f"{ORG}/runs/{run.pk}", 1)


def test_a_selection_that_grew_is_shown_again(site):
    client, address = site.client("editor"), f"{ORG}/bulk?do=delete&all=1"
    digest = re.search('name="digest" value="(.*?)"', client.get(address).text)[1]
    make_unit(site.users["editor"], site.space, "late")
    reply = client.post(address, {"digest": digest})
    assert ("have changed" in reply.text, "Delete 2 units" in reply.text, Unit.objects.undeleted().count()) == (
        True,
        True,
        2,
    )


@pytest.mark.parametrize(
    ("query", "status"),
    [("do=delete", 409), ("do=delete&unit=x", 404), ("do=x&all=1", 404), ("do=delete&all=1&where=(", 409)],
)
def test_a_bad_order_gets_an_error_page(site, query, status):
    assert site.client("admin").get(f"{ORG}/bulk?{query}").status_code == status


def test_the_way_back_stays_on_this_server(site):
    assert send(site.client("admin"), f"{ORG}/bulk?do=approve&all=1&back=//example.com").url == f"{ORG}/search"
