"""Queueing and cancelling runs. Workers carry them out in `units.work`."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence

from django.db import IntegrityError, transaction
from django.utils import timezone

from functions.api import FunctionInvocation
from functions.catalog import FUNCTIONS
from functions.engine.executor import Pipeline
from functions.errors import EngineError, InvocationError
from functions.limits import LIMITS
from units.access import audit
from units.access.queries.roles import require_in_organization, require_in_space
from units.common import clean
from units.common.errors import Conflict, Forbidden, Invalid, NotFound
from units.models import Batch, Organization, Role, Run, RunKind, RunStatus, Space, Unit, UnitState, User
from units.models.run import ACTIVE_STATUSES
from units.models.unit import UnitQuerySet
from units.queue.batches import enqueue
from units.runs.queries.runs import get_run
from units.search.queries.selection import EVERYTHING, Selection

logger = logging.getLogger(__name__)


def start_function_run(
    *,
    actor: User,
    organization: Organization,
    invocations: Sequence[FunctionInvocation],
    space: Space | None = None,
    unit: Unit | None = None,
    selection: Selection = EVERYTHING,
    num_filters: int = 0,
    stop_on_error: bool = False,
    dry_run: bool = False,
    description: str = "",
    idempotency_key: str = "",
) -> Run:
    """Queue the invocations on one unit, a space, or else the whole organization.

    The run takes the selected units whose toolchain has every function, where the actor has the role for them.
    """
    require_in_organization(actor, organization, Role.VIEWER)
    num_filters = clean.count(num_filters, "NumFilters", LIMITS.invocations)
    pipeline = checked_pipeline(invocations, num_filters, unit)
    run = Run(
        organization=organization,
        space=unit.space if unit else space,
        unit=unit,
        actor=actor,
        needed_role=Role.EDITOR if pipeline.mutating else Role.VIEWER,
        kind=RunKind.FUNCTIONS,
        parameters={
            "FunctionInvocations": list(invocations),
            "NumFilters": num_filters,
            "StopOnError": stop_on_error,
            **selection.to_json(),
        },
        dry_run=dry_run,
        description=clean.note(description, "Description"),
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    return start_run(run, selection.apply(units_in_scope(run).filter(toolchain__in=pipeline.toolchains()), actor))


def may_cancel(*, actor: User, run: Run) -> bool:
    """Whoever started a run may cancel it, and so may anyone who can edit every space that it reaches."""
    editable = Space.objects.open_to(actor, Role.EDITOR).values("pk")
    return run.actor_id == actor.pk or not run.reached_spaces.exclude(pk__in=editable).exists()


@transaction.atomic
def cancel_run(*, actor: User, run: Run) -> Run:
    """Stop the run at once. Units that are done stay done; no other is written. A finished run is left as it is."""
    get_run(actor=actor, organization=run.organization, run_id=run.pk)
    if not may_cancel(actor=actor, run=run):
        raise Forbidden("Only whoever started a run, or an editor of all its spaces, can cancel it.")
    # Removing the batches takes every lease away. Batches before the run is also the order in which workers lock.
    batches = Batch.objects.filter(run=run)
    list(batches.select_for_update().order_by("pk").values_list("pk"))
    # An operation that has begun may be in a call to its target. It ends itself, once it has recorded the outcome.
    batches.exclude(operation__state_serial__isnull=False).delete()
    active = Run.objects.filter(pk=run.pk, status__in=ACTIVE_STATUSES)
    if active.update(status=RunStatus.CANCELLED, finished_at=timezone.now()):
        # Nothing else would schedule the refresh after one that never began.
        unscheduled = UnitState.objects.filter(unit__operations__run=run, refresh_due_at=None)
        if run.kind == RunKind.REFRESH and run.needed_role == Role.NONE:
            transaction.on_commit(lambda: unscheduled.update(refresh_due_at=timezone.now()))
        audit.record(actor, "run.cancel", run.unit or run.space or run.organization, RunID=str(run.pk))
    run.refresh_from_db()
    return run


def checked_pipeline(invocations: Sequence[FunctionInvocation], num_filters: int, unit: Unit | None) -> Pipeline:
    if not invocations:
        raise Invalid("Give at least one function to run.", field="FunctionInvocations")
    try:
        pipeline = Pipeline(FUNCTIONS, invocations, num_filters=num_filters)
        pipeline.check(unit.toolchain if unit else None)
    except EngineError as error:
        index = error.position if isinstance(error, InvocationError) else None
        raise Invalid(str(error), field="FunctionInvocations", index=index) from error
    return pipeline


def units_in_scope(run: Run) -> UnitQuerySet:
    """The live units of an unsaved run's organization, space or unit on which its actor has the role it needs."""
    role = Role(run.needed_role)
    spaces = Space.objects.undeleted().filter(organization=run.organization).open_to(run.actor, role)
    if run.space:
        if run.space.organization_id != run.organization_id:
            raise NotFound("No such space.")
        require_in_space(run.actor, run.space, role)
        spaces = spaces.filter(pk=run.space.pk)
    elif not spaces.exists():
        require_in_organization(run.actor, run.organization, role)
    units = Unit.objects.undeleted().filter(space__in=spaces.values("pk"))
    return units.filter(pk=run.unit.pk) if run.unit else units


def start_run(run: Run, units: UnitQuerySet, *, together: bool = False, queue: Callable[[], None] | None = None) -> Run:
    """Store a run of any kind and its batches, unless its idempotency key names an earlier one.

    `queue` makes the batches of a kind that has its own way of doing so.
    """
    request = [run.kind, str(run.space_id), str(run.unit_id), run.parameters, run.dry_run, run.description]
    request += [str(run.origin_id)] if run.origin_id else []
    run.request_digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
    selected = list(units.order_by("slug", "space").values_list("pk", "head_revision__size", "space"))
    run.total = len(selected)
    run.space_totals = Counter(str(space) for _, _, space in selected)
    if not selected:
        run.status, run.finished_at = RunStatus.SUCCEEDED, timezone.now()
    try:
        with transaction.atomic():
            run.save(force_insert=True)
            run.reached_spaces.add(*([run.space] if run.space else {space for _, _, space in selected}))
            if queue:
                queue()
            else:
                enqueue(run, [(unit_id, size) for unit_id, size, _ in selected], together=together)
            subject = run.unit or run.space or run.organization
            audit.record(run.actor, "run.start", subject, RunID=str(run.pk), Kind=run.kind, DryRun=run.dry_run)
    except IntegrityError:
        if not run.idempotency_key:
            raise
        return _earlier_run(run)
    logger.info("Queued a run of kind %s.", run.kind, extra={"facts": {"run_id": str(run.pk)}})
    return run


def _earlier_run(run: Run) -> Run:
    earlier = Run.objects.get(organization=run.organization, actor=run.actor, idempotency_key=run.idempotency_key)
    if earlier.request_digest != run.request_digest:
        raise Conflict(f"This Idempotency-Key was already used for a different request, run {earlier.pk}.")
    return earlier
