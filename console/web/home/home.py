"""An organization's first page: what needs the user now, and what has happened lately."""

from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse

from console.common.scope import ORG
from console.web.core.addresses import link
from console.web.core.visit import Visit, route
from units.changesets.queries.standing import awaited_groups
from units.common.counting import Tally
from units.events.activity import recent_activity
from units.events.sentences import in_words
from units.home.queries import FAILED_LATELY, UNIT_CONCERNS, Summary, summarize
from units.models import ChangeSet, Organization
from units.policy.queries.rules import waiting_by_group
from units.store.queries.spaces import list_spaces
from units.store.queries.units import list_units

SPACES_SHOWN = 8


class Concern(NamedTuple):
    tally: Tally
    label: str
    symbol: str
    tone: str
    url: str


def home(visit: Visit) -> HttpResponse:
    actor, organization = visit.actor, visit.organization
    listed = list_spaces(actor=actor, organization=organization)
    # They are chosen first, or the database would count the units of every space.
    spaces = list(listed.filter(pk__in=listed.values("pk")[:SPACES_SHOWN]))
    if not list_units(actor=actor, organization=organization).exists():
        editable = next((space for space in spaces if getattr(space, "actor_role", "") != "viewer"), None)
        return visit.render("home/first_steps.html", spaces=spaces, editable=editable)
    lines = recent_activity(actor=actor, organization=organization)
    activity = [(line, line.event, *in_words(line.event, many=line.units > 1)) for line in lines]
    summary = summarize(actor=actor, organization=organization)
    concerns = _concerns(organization, summary)
    return visit.render(
        "home/page.html",
        summary=summary,
        concerns=concerns,
        spaces=spaces,
        activity=activity,
        awaited=awaited_groups(actor, [each for each in summary.change_sets.first if isinstance(each, ChangeSet)]),
        waiting=waiting_by_group(actor=actor, organization=organization),
    )


def _concerns(organization: Organization, summary: Summary) -> list[Concern]:
    lists = {
        name: f"{link(organization, 'search')}?{urlencode({'where': where})}" for name, where in UNIT_CONCERNS.items()
    }
    failed = f"{link(organization, 'runs')}?status={FAILED_LATELY.status}&days={FAILED_LATELY.days}"
    return [
        Concern(summary.reviews, "For you to review", "stamp", "warn", link(organization, "reviews")),
        Concern(summary.gated, "Held by a gate", "lock", "bad", lists["gated"]),
        Concern(summary.drifted, "Drifted", "radar", "warn", lists["drifted"]),
        Concern(summary.upgrades, "Ready to upgrade", "circle-arrow-up", "info", lists["upgrades"]),
        Concern(summary.conflicts, "With conflicts", "git-merge", "warn", lists["conflicts"]),
        Concern(summary.failed_runs, f"Failed runs, {FAILED_LATELY.days} days", "circle-x", "bad", failed),
    ]


urlpatterns = [route(ORG, home, "organization")]
