"""The latest of the audit log, with one line for what was done to many units at once."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, JSONField, Max, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, StrIndex, Substr

from units.events.queries import list_events
from units.models import Actor, AuditEvent, Ground, Organization, Run
from units.models.sql import MapEntry

MOST_LINES = 15
# How many events are looked at, until they fill the lines. The last holds a run on 10,000 units, and bounds the cost.
WINDOWS = (300, 12_000)
_RUN_MARK = '"RunID":"'
# What the events of one line share: a run, or else the minute in which they reached their units.
_OCCASION = Case(
    When(
        details__contains=_RUN_MARK, then=Substr("details", StrIndex("details", Value(_RUN_MARK)) + len(_RUN_MARK), 36)
    ),
    When(unit__isnull=False, then=Substr(Cast("created_at", TextField()), 1, len("2000-01-01 00:00"))),
    default=Cast("pk", TextField()),
    output_field=TextField(),
)
# A line names its change set, so it stands for the events of only one.
_CHANGE_SET = Case(When(action__startswith="change-set.", then=MapEntry(Cast("details", JSONField()), Value("Number"))))


@dataclass(frozen=True)
class Line:
    event: AuditEvent  # the newest of those that it stands for
    units: int
    spaces: int
    more: bool  # it may stand for events that were not looked at

    @property
    def run_id(self) -> str:
        return str(self.event.details.get("RunID", ""))


def recent_activity(*, actor: Actor, organization: Organization) -> list[Line]:
    """Newest first, without the runs that a schedule started."""
    events = list_events(actor=actor, organization=organization).exclude(ground=Ground.SCHEDULE, action="run.start")
    for size in WINDOWS:
        edge = events.values_list("pk", "created_at")[size : size + 1].first()
        lines = _lines(events.filter(Q(pk__gt=edge[0]) if edge else Q()), since=edge[1] if edge else None)
        if not edge or (len(lines) == MOST_LINES and not any(line.more for line in lines)):
            break
    return lines


def _lines(events: QuerySet[AuditEvent], since: datetime | None) -> list[Line]:
    """`since` is the time of the newest event that is left out, if one is."""
    alike = events.values("action", "user", "ground", occasion=_OCCASION, change_set=_CHANGE_SET)
    counted = alike.annotate(last=Max("pk"), units=Count("unit", distinct=True), spaces=Count("space", distinct=True))
    groups: list[Any] = list(counted.order_by("-last")[: 2 * MOST_LINES])
    # Once a run has a line for what it did, its start needs none.
    effective = {group["occasion"] for group in groups if not group["action"].startswith("run.")}
    groups = [each for each in groups if each["action"] != "run.start" or each["occasion"] not in effective][
        :MOST_LINES
    ]
    newest = events.in_bulk([group["last"] for group in groups])
    run_ids = [event.details["RunID"] for event in newest.values() if "RunID" in event.details]
    started = {str(pk): at for pk, at in Run.objects.filter(pk__in=run_ids).values_list("pk", "created_at")}
    lines = []
    for group in groups:
        event = newest[group["last"]]
        began = started.get(group["occasion"]) or event.created_at.replace(second=0, microsecond=0)
        more = since is not None and began <= since and group["units"] > 0 and not event.action.startswith("run.")
        lines.append(Line(event, group["units"], group["spaces"], more))
    return lines
