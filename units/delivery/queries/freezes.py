"""When a space is frozen. A freeze is a gate on the space, whatever is to be applied there."""

from calendar import monthrange
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from django.db.models import QuerySet
from django.utils import timezone

from units.access.queries.roles import require_in_space, role_in_space
from units.common.errors import Conflict
from units.common.lookup import find
from units.common.wording import gates_in_words
from units.models import Actor, Freeze, Repeat, Role, Run, Space

# The shortest and the longest that one period can be, in days.
PERIOD_DAYS = {Repeat.DAILY: (1, 1), Repeat.WEEKLY: (7, 7), Repeat.MONTHLY: (28, 31), Repeat.YEARLY: (365, 366)}
LAST_YEAR = 9000  # leaves room for a further period below Python's own limit


class Frozen(Conflict):
    def __init__(self, gates: dict[str, str]) -> None:
        listed = gates_in_words(gates)
        super().__init__(f"{listed} An admin can pass a freeze by giving a reason (FreezeOverride).")
        self.gates = gates


@dataclass(frozen=True)
class Window:
    """One stretch of a freeze, in its zone. The end is not part of it."""

    start: datetime
    end: datetime
    in_force: bool


def list_freezes(*, actor: Actor, space: Space) -> QuerySet[Freeze]:
    require_in_space(actor, space, Role.VIEWER)
    return space.freezes.order_by("slug")


def get_freeze(*, actor: Actor, space: Space, slug: str) -> Freeze:
    return find(list_freezes(actor=actor, space=space), "freeze", slug=slug)


def window_of(freeze: Freeze, at: datetime | None = None) -> Window | None:
    """The window that holds `at` (by default now), or else the next one. None if the freeze is over."""
    at = at or timezone.now()
    first_start, first_end = freeze.local_start, freeze.local_end
    if at.year > LAST_YEAR:
        return None
    if freeze.repeat == Repeat.NEVER or at < freeze.end:
        return Window(first_start, first_end, freeze.start <= at) if at < freeze.end else None
    repeat = Repeat(freeze.repeat)
    surely_over = max(0, (at - freeze.end).days // PERIOD_DAYS[repeat][1] - 1)
    for periods in count(surely_over + 1):
        start, end = (_later(each, repeat, periods) for each in (first_start, first_end))
        if end <= start:  # a short month has brought both to its last day
            end = start + (first_end - first_start)
        # A time that the clocks show twice counts at its first showing for a start, and at its last for an end.
        begins, ends = start.replace(fold=0).astimezone(UTC), max(_readings(end))
        if at < ends:
            return Window(begins.astimezone(freeze.zone), ends.astimezone(freeze.zone), begins <= at)
    raise AssertionError("A freeze that repeats always has a next window.")


def _later(moment: datetime, repeat: Repeat, periods: int) -> datetime:
    """The same time on the clock. A day that the month lacks becomes its last."""
    if repeat in (Repeat.DAILY, Repeat.WEEKLY):
        return moment + timedelta(days=periods * PERIOD_DAYS[repeat][0])
    years, month = divmod(moment.month - 1 + periods * (12 if repeat == Repeat.YEARLY else 1), 12)
    year = moment.year + years
    return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))


def _readings(moment: datetime) -> list[datetime]:
    return [moment.replace(fold=fold).astimezone(UTC) for fold in (0, 1)]


def in_force(freezes: Iterable[Freeze], at: datetime | None = None) -> dict[Freeze, str]:
    """Those that hold at `at`, each with its gate's reason."""
    windows = ((freeze, window_of(freeze, at)) for freeze in freezes)
    return {freeze: _reason(freeze, window) for freeze, window in windows if window and window.in_force}


def _reason(freeze: Freeze, window: Window) -> str:
    why = f" {freeze.description.removesuffix('.')}." if freeze.description else ""
    return f"Space {freeze.space.slug} is frozen until {window.end:%Y-%m-%d %H:%M} ({freeze.time_zone}).{why}"


def as_gates(freezes: dict[Freeze, str]) -> dict[str, str]:
    return {freeze.gate_name: reason for freeze, reason in freezes.items()}


def freeze_gates(space: Space, at: datetime | None = None) -> dict[str, str]:
    """Name to reason. Empty if the space is not frozen at `at`, by default now."""
    return as_gates(in_force(space.freezes.order_by("slug"), at))


def is_admin(actor: Actor, space: Space) -> bool:
    return role_in_space(actor=actor, space=space).covers(Role.ADMIN)


def require_unfrozen(run: Run, space: Space) -> None:
    """The worker's check. A reason passes only the freezes that it was given for, while its giver is an admin."""
    closed = in_force(space.freezes.order_by("slug"))
    if closed and is_admin(run.actor, space):
        passed = set(space.freezes.filter(passed_by=run))
        closed = {freeze: reason for freeze, reason in closed.items() if freeze not in passed}
    if closed:
        raise Frozen(as_gates(closed))
