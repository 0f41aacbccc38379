"""How each trigger stands in each space: the heads that have passed, failed, or wait for their check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Count, QuerySet

from functions.api import FunctionInvocation
from functions.toolchains.table import TOOLCHAINS
from units.models import Actor, RevisionCheck, Space, Trigger, TriggerResult, Unit
from units.models.sql import IdText
from units.policy.queries.gate_rules import trigger_failed, trigger_pending
from units.policy.queries.mends import MENDS
from units.policy.queries.results import shared_passes
from units.policy.queries.triggers import TriggersInForce, running_order

_RESULT = "head_revision__trigger_results"


@dataclass(frozen=True)
class Standing:
    """One trigger in one space. A check that could not run has failed."""

    trigger: Trigger
    space: Space
    passed: int
    failed: int
    pending: int

    def __add__(self, other: "Standing") -> "Standing":
        """Of two spaces. It has the trigger of one where a gate has failed, if there is one."""
        kept = self if self.failed and not self.trigger.warn else other if other.failed else self
        passed, failed = self.passed + other.passed, self.failed + other.failed
        return replace(kept, passed=passed, failed=failed, pending=self.pending + other.pending)

    @property
    def units(self) -> int:
        return self.passed + self.failed + self.pending

    @property
    def mend(self) -> FunctionInvocation | None:
        mend = MENDS.get(self.trigger.function_name)
        return mend.invocation(self.trigger) if mend else None


def standings(spaces: Sequence[Space]) -> dict[UUID, list[Standing]]:
    """The Mutation triggers in force in each space, by its ID. The caller may see these spaces."""
    in_force = TriggersInForce({(space.organization_id, space.pk) for space in spaces})
    triggers = {
        space: [each for toolchain in TOOLCHAINS for each in in_force.at(space.organization_id, space.pk, toolchain)]
        for space in spaces
    }
    units = Unit.objects.filter(space__in=[space for space in spaces if triggers[space]], deleted_at=None).order_by()
    judged = units.filter(head_revision__trigger_results__isnull=False)
    by_result = judged.values_list("space", f"{_RESULT}__trigger", f"{_RESULT}__version", f"{_RESULT}__passed")
    results = Counter({row[:-1]: row[-1] for row in by_result.annotate(n=Count("*"))})
    by_set = _heads_by_set(units)
    passes = shared_passes({set_id for _, set_id, _ in by_set})
    for space_id, set_id, count in by_set:
        results.update({(space_id, *version, True): count for version in passes[set_id]})
    # Counted last, so that a unit which arrives in between is pending.
    totals = Counter({row[:-1]: row[-1] for row in units.values_list("space", "toolchain").annotate(n=Count("*"))})

    def standing(trigger: Trigger, space: Space) -> Standing:
        passed, failed = (results[space.pk, trigger.pk, trigger.version, verdict] for verdict in (True, False))
        return Standing(trigger, space, passed, failed, max(totals[space.pk, trigger.toolchain] - passed - failed, 0))

    return {
        space.pk: [standing(each, space) for each in sorted(triggers[space], key=running_order)] for space in spaces
    }


def _heads_by_set(units: QuerySet[Unit]) -> list[tuple[UUID, int, int]]:
    """How many heads of each space were checked by each set. Django would join all revisions, at twice the cost."""
    try:
        heads, parameters = units.values("space", "head_revision").query.sql_with_params()
    except EmptyResultSet:
        return []
    space_id = IdText.templates[connection.vendor].format("space")
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {space_id}, trigger_set_id, COUNT(*) FROM ({heads}) heads "  # noqa: S608
            f"JOIN {RevisionCheck._meta.db_table} ON revision_id = head_revision GROUP BY space, 2",
            parameters,
        )
        return [(UUID(space), set_id, count) for space, set_id, count in cursor.fetchall()]


def held_units(*, actor: Actor, trigger: Trigger, space: Space | None = None, pending: bool = False) -> QuerySet[Unit]:
    """The actor's units whose head has failed the trigger or, with `pending`, waits for it."""
    units = Unit.objects.undeleted().open_to(actor).filter(space__organization=trigger.organization_id)
    for only in filter(None, (trigger.space, space)):
        units = units.filter(space=only)
    units = units.filter((trigger_pending if pending else trigger_failed)(trigger.gate_name))
    return units.select_related("space__organization").order_by("space__slug", "slug")


def other_gates(*, actor: Actor, trigger: Trigger, space: Space | None) -> list[tuple[Trigger, int]]:
    """The other gates that the trigger's failing units have failed, each with the number of those units."""
    heads = held_units(actor=actor, trigger=trigger, space=space).order_by().values("head_revision")
    failed = TriggerResult.objects.filter(revision__in=heads, passed=False).exclude(trigger=trigger)
    counts = dict(failed.order_by().values_list("trigger").annotate(n=Count("*")))
    gates = Trigger.objects.in_force().filter(pk__in=counts, warn=False).select_related("space")
    return [(each, counts[each.pk]) for each in sorted(gates, key=running_order)]


def held_term(trigger: Trigger, *, pending: bool = False) -> str:
    """The same as a where expression. For a space's trigger, it is meant for that space."""
    return f"{'PendingTriggers' if pending else 'FailedTriggers'} ? '{trigger.gate_name}'"
