"""Checking again, under the units' locks, all that was true when a run was queued. Callers hold the lease."""

from collections.abc import Sequence
from functools import cache
from uuid import UUID

from django.db.models import Q

from units.access.queries.roles import role_in_space
from units.common.errors import Conflict
from units.delivery.drivers import desired, driver_of, takes_many
from units.delivery.jobs.turns import Turn, failing, sound
from units.delivery.queries.freezes import require_unfrozen
from units.delivery.queries.operations import ClosedGates, planned_operations, require_holding, require_unheld
from units.delivery.queries.targets import get_states
from units.delivery.services.operations import destroys, named_for, plan_to_follow
from units.delivery.services.shipments import ShipmentParameters
from units.delivery.services.states import state_in
from units.delivery.shared_states import require_own_state
from units.models import Approval, Operation, OperationKind, Revision, Role, Run, RunResult, Space, Unit
from units.models.bulk import update_rows
from units.models.related import attach
from units.models.sql import AmongIds
from units.policy.queries.approvals import rests_on_untargeted
from units.policy.queries.gate_rules import APPROVALS, CHANGES_REQUESTED, is_approval
from units.policy.queries.gates import load_gates
from units.policy.queries.rules import destroy_refusals
from units.providers.parts import LeftError, Options, Part
from units.queue.failures import role_failure
from units.runs.services.results import permitted_ids
from units.store.queries.revisions import revision_ids_at


def load_units(turns: Sequence[Turn]) -> None:
    """Lock the units, and read each with its state and the revision that its turn is about."""
    found = Unit.objects.among(turn.operation.unit_id for turn in turns)
    found.lock()
    units = found.in_bulk()
    attach(units.values(), "space", "target")
    attach({unit.target for unit in units.values() if unit.target}, "space")
    stored, numbers = get_states(units.values()), {}
    for turn in turns:
        operation = turn.operation
        operation.unit, turn.stored = units[operation.unit_id], stored[operation.unit_id]
        if operation.action == OperationKind.APPLY:
            numbers[operation.unit_id] = operation.revision_number
        elif turn.unit.is_live:
            numbers[operation.unit_id] = turn.stored.attempted_number
    keys = revision_ids_at(numbers).values()
    wanted = Revision.objects.filter(AmongIds("pk", keys)).defer("mutations", "details", "contributions")
    revisions = {each.unit_id: each for each in wanted}
    attach(revisions.values(), "author")
    for turn in turns:
        turn.revision = revisions.get(turn.unit.pk)
        if turn.revision:
            turn.revision.unit = turn.unit


def prepare(turns: Sequence[Turn], options: dict[Turn, Options]) -> None:
    """Give each admitted turn its part. This parses the texts, so it is done outside the locks."""
    for turn in turns:
        if not turn.error and not turn.operation.dry_run and any(other.error for other in turn.after):
            turn.fail(LeftError())
        if turn.revision and not turn.error:
            with failing(turn):
                text = turn.part.desired if turn.part else desired(turn.revision, lazy=takes_many(turn.unit.target))
                turn.part = Part(text, state_in(turn.stored), options[turn], turn.removes)


class Admission:
    def __init__(self, run: Run, parameters: ShipmentParameters, turns: Sequence[Turn]) -> None:
        self.run, self.parameters, self.turns = run, parameters, sound(turns)
        self.whole = parameters.get("Whole", False)
        units = [turn.unit for turn in turns]
        applied = [t.revision.pk for t in turns if t.revision and t.operation.action == OperationKind.APPLY]
        self.permitted, self.gates = permitted_ids(run, units), load_gates(applied)
        untargeted = Approval.objects.filter(AmongIds("revision", applied), untargeted=True)
        self.untargeted = set(untargeted.values_list("revision", flat=True))
        self.undestroyable = destroy_refusals(run.actor, units) if destroys(run) else {}
        self.plan_id = plan_to_follow(run)
        self.planned = planned_operations(self.plan_id, units) if self.plan_id else {}
        self.blocked = self._after_failures()
        self.is_approver = cache(lambda space: role_in_space(actor=run.actor, space=space).covers(Role.APPROVER))
        self.obstacle = cache(self._obstacle)

    def admit(self) -> dict[Turn, Options]:
        """The options of each that may go on. The others get their error."""
        options = {}
        for turn in self.turns:
            with failing(turn):
                options[turn] = self._options(turn)
                turn.operation.state_serial = turn.unit.state_serial
        update_rows([turn.operation for turn in options], ["state_serial"])
        return options

    def _after_failures(self) -> set[UUID]:
        failed = RunResult.objects.filter(run=self.run, success=False).values("unit")
        waiting = Operation.objects.filter(Q(run=self.run, dry_run=False), after__unit__in=failed)
        return (
            set(waiting.filter(lead=self.turns[0].operation.lead_id).values_list("unit", flat=True))
            if self.turns
            else set()
        )

    def _obstacle(self, space: Space) -> Conflict | None:
        """What stops every write in the space."""
        try:
            # A freeze that begins part-way must not cut a whole run in half.
            if not (self.whole and self.run.done):
                require_unfrozen(self.run, space)
            require_unheld(self.run, space)
        except Conflict as error:
            return error
        return None

    def _options(self, turn: Turn) -> Options:
        unit, operation, parameters = turn.unit, turn.operation, self.parameters
        # A release removes the units that were deleted while live, and its rollback brings them back.
        gone = unit.deleted_at and not self.whole and not (unit.is_live and operation.action != OperationKind.APPLY)
        if gone or unit.space.deleted_at or unit.target is None:
            raise Conflict(f"{unit.slug} was deleted or has no target any more.")
        if unit.pk not in self.permitted:
            raise Conflict(role_failure(self.run).message)
        if not self.whole and operation.action != OperationKind.REFRESH:
            require_own_state(unit)
        if refusal := self.undestroyable.get(unit.pk):
            raise Conflict(refusal)
        if unit.pk in self.blocked:
            raise LeftError
        if operation.writes and (obstacle := self.obstacle(unit.space)):
            raise obstacle.with_traceback(None)
        read_only, may_take_over = self._trust(turn) if operation.action == OperationKind.APPLY else (False, True)
        if self.plan_id:
            turn.retrying |= parameters.get("Resume", False)
            number, planned = operation.revision_number, self.planned.get(unit.pk)
            turn.planned = require_holding(planned, unit, operation.action, number, retrying=turn.retrying)
        driver = driver_of(unit.target) if self.whole else None
        return Options(
            allow_destructive=self.whole or turn.removes or parameters.get("AllowDestructive", False),
            approved_steps=turn.planned.plan.get("Steps", []) if turn.planned else [],
            named=named_for(unit, parameters),
            force_conflicts=parameters.get("ForceConflicts", False),
            read_only=read_only,
            may_take_over=may_take_over,
            unattended=self.run.user_id is None,
            holds_data=driver.holds_data if driver else None,
        )

    def _trust(self, turn: Turn) -> tuple[bool, bool]:
        """Whether the revision gets only the read-only credentials, and whether it may take over what it finds."""
        revision, waived = turn.revision, self.parameters.get("WaivedGates", [])
        if revision is None:
            raise Conflict(f"{turn.unit.slug} has no revision {turn.operation.revision_number}.")
        closed = self.gates[revision.pk].closed
        closed = {name: why for name, why in closed.items() if (APPROVALS if is_approval(name) else name) not in waived}
        if turn.operation.dry_run:
            unreviewed = any(map(is_approval, closed)) or CHANGES_REQUESTED in closed
            return unreviewed and not self.is_approver(turn.unit.space), True
        if closed:
            raise ClosedGates(revision, closed)
        return False, APPROVALS in waived or revision.pk not in self.untargeted or not rests_on_untargeted(revision)
