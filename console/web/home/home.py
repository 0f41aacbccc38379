"""An organization's first page: what needs the user now, and what has happened lately."""

from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse

from console.common.scope import ORG
from console.web.core.addresses import link
from console.web.core.visit import Visit, route
from units.common.counting import Tally
from units.home.queries import FAILED_LATELY, UNIT_CONCERNS, recent_activity, summarize
from units.models import AuditEvent
from units.store.queries.spaces import list_spaces
from units.store.queries.units import list_units

SPACES_SHOWN = 8
VERBS = {
    "create": "created",
    "update": "changed",
    "delete": "deleted",
    "undelete": "brought back",
    "start": "started",
    "cancel": "cancelled",
    "add": "added",
    "remove": "removed",
    "approve": "approved",
    "comment": "commented on",
    "request_changes": "requested changes to",
    "apply": "applied",
    "destroy": "destroyed",
    "abandon": "abandoned",
    "retarget": "retargeted",
    "upgrade": "upgraded",
    "detach": "detached",
    "clone": "cloned",
    "settle": "settled",
    "check": "checked",
    "accept": "accepted",
    "revoke": "revoked",
    "withdraw_approval": "withdrew an approval of",
}


class Concern(NamedTuple):
    tally: Tally
    label: str
    symbol: str
    tone: str
    url: str


def home(visit: Visit) -> HttpResponse:
    actor, organization = visit.actor, visit.organization
    spaces = list(list_spaces(actor=actor, organization=organization)[:SPACES_SHOWN])
    if not list_units(actor=actor, organization=organization).exists():
        editable = next((space for space in spaces if getattr(space, "actor_role", "") != "viewer"), None)
        return visit.render("home/first_steps.html", spaces=spaces, editable=editable)
    activity = [
        (event, _deed(event), _joint(event)) for event in recent_activity(actor=actor, organization=organization)
    ]
    return visit.render("home/page.html", concerns=_concerns(visit), spaces=spaces, activity=activity)


def _concerns(visit: Visit) -> list[Concern]:
    organization = visit.organization
    summary = summarize(actor=visit.actor, organization=organization)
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


def _deed(event: AuditEvent) -> str:
    """Such as "approved revision 3". An action without a verb here is shown by its name."""
    noun, _, verb = event.action.partition(".")
    if verb not in VERBS:
        return event.action
    if noun in ("unit", "space"):
        return f"{VERBS[verb]} {noun}"
    if name := event.details.get("RevisionNum" if noun == "revision" else "Slug"):
        return f"{VERBS[verb]} {noun} {name}"
    noun = f"{event.details['Kind'].lower()} run" if event.action == "run.start" else noun
    return f"{VERBS[verb]} {'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _joint(event: AuditEvent) -> str:
    """The word between the deed and its unit or space."""
    noun = event.action.partition(".")[0]
    return "" if noun in ("unit", "space") or not event.space else "of" if noun == "revision" else "in"


urlpatterns = [route(ORG, home, "organization")]
