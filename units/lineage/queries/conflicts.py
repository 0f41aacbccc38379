"""Reading open conflicts, each with today's local value."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from functions.errors import ParseError
from functions.merge.conflicts import local_value
from functions.toolchains.table import parse_config
from units.common.errors import Conflict, NotFound
from units.models import Actor, Run, Space, Unit, UpgradeConflict
from units.store.queries.upstreams import reads_upstream


def list_conflicts(*, actor: Actor, unit: Unit) -> QuerySet[UpgradeConflict]:
    """Each has `shown`, the change as the actor may see it."""
    conflicts = unit.conflicts.filter(unit__space__in=Space.objects.open_to(actor).values("pk"))
    return conflicts.annotate(reads_upstream=reads_upstream(actor, "unit__")).order_by("created_at", "id")


def pick_conflicts(*, actor: Actor, unit: Unit, ids: Collection[object] | None) -> list[UpgradeConflict]:
    """The unit's conflicts with these IDs, or with None all of them."""
    conflicts = {str(each.pk): each for each in list_conflicts(actor=actor, unit=unit)}
    wanted = conflicts.keys() if ids is None else {str(each).lower() for each in ids}
    if not wanted <= conflicts.keys():
        raise NotFound("No such conflict.")
    return [each for pk, each in conflicts.items() if pk in wanted]


def list_run_conflicts(*, actor: Actor, run: Run) -> QuerySet[UpgradeConflict]:
    """Those that the run opened and that are still open, in the undeleted units that the actor can see."""
    return UpgradeConflict.objects.filter(run=run, unit__in=Unit.objects.undeleted().open_to(actor).values("pk"))


def with_local_values(unit: Unit, conflicts: Sequence[UpgradeConflict]) -> Sequence[UpgradeConflict]:
    """Give each its `local_now`, from the unit's head. What was local when it was held back may be long gone."""
    if conflicts:
        try:
            head = parse_config(unit.toolchain, unit.head.text)
        except ParseError as error:
            raise Conflict(f"The head of {unit.slug} can no longer be read: {error}") from error
        for conflict in conflicts:
            conflict.local_now = local_value(head, conflict.change)
    return conflicts
