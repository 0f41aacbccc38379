"""Starting and cancelling runs."""

import hashlib
import json
import logging
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from functions.api import SAVED_PREFIX, FunctionInvocation
from functions.limits import LIMITS
from units.access import audit
from units.access.queries.roles import require_in_organization, require_in_space
from units.common import clean
from units.common.errors import Conflict, Forbidden, Invalid, NotFound
from units.functions.queries import checked_pipeline, pinned
from units.models import Actor, Batch, Organization, Role, Run, RunStatus, Space, Token, Unit
from units.models.run import ACTIVE_STATUSES
from units.models.sql import AmongIds
from units.models.unit import UnitQuerySet
from units.queue.batches import QueuedUnit, as_queued
from units.queue.kinds import KINDS
from units.queue.services import report_end, store_run
from units.runs.queries.runs import get_run
from units.search.queries.selection import EVERYTHING, Selection, SelectionParameters

logger = logging.getLogger(__name__)

FUNCTIONS_RUN = "Functions"


class FunctionsParameters(SelectionParameters):
    FunctionInvocations: list[FunctionInvocation]
    NumFilters: int
    StopOnError: bool


def start_function_run(*, actor: Actor, selection: Selection = EVERYTHING, **request: Any) -> Run:
    """Queue the invocations on one unit, a space, or else the whole organization. See `function_run` for the request.

    The run takes the selected units whose toolchain has every function, where the actor has the role for them.
    """
    run, toolchains = function_run(actor=actor, selection=selection, **request)
    return start_run(run, selection.apply(units_in_scope(run).filter(toolchain__in=toolchains), actor))


def function_run(
    *,
    actor: Actor,
    organization: Organization,
    invocations: Sequence[FunctionInvocation],
    space: Space | None = None,
    unit: Unit | None = None,
    selection: Selection = EVERYTHING,
    num_filters: int = 0,
    stop_on_error: bool = False,
    dry_run: bool = False,
    description: str = "",
    not_before: datetime | None = None,
    idempotency_key: str = "",
) -> tuple[Run, Collection[str]]:
    """An unsaved run, and the toolchains that have all of its functions."""
    require_in_organization(actor, organization, Role.VIEWER)
    num_filters = clean.count(num_filters, "NumFilters", LIMITS.invocations)
    idempotency_key = clean.line(idempotency_key, "Idempotency-Key")
    invocations = pinned(organization.pk, _as_first_sent(actor, organization, idempotency_key, invocations))
    pipeline = checked_pipeline(organization.pk, invocations, num_filters, unit)
    parameters: FunctionsParameters = {
        "FunctionInvocations": invocations,
        "NumFilters": num_filters,
        "StopOnError": stop_on_error,
        **selection.to_json(),
    }
    run = Run(
        organization=organization,
        space=unit.space if unit else space,
        unit=unit,
        **actor.as_fields(),
        needed_role=Role.EDITOR if pipeline.mutating else Role.VIEWER,
        kind=FUNCTIONS_RUN,
        parameters=parameters,
        dry_run=dry_run,
        not_before=not_before,
        description=clean.note(description, "Description"),
        idempotency_key=idempotency_key,
    )
    return run, pipeline.toolchains()


def _as_first_sent(
    actor: Actor, organization: Organization, key: str, invocations: Sequence[FunctionInvocation]
) -> list[FunctionInvocation]:
    """A repeated request means the versions that were the latest the first time, or it would count as another."""
    repeated = list(invocations)
    if key and any(each.get("FunctionName", "").startswith(SAVED_PREFIX) for each in invocations):
        earlier = _with_same_key(Run(organization=organization, user=actor.user, idempotency_key=key)).first()
        first = earlier.parameters.get("FunctionInvocations", []) if earlier else []
        for position, (now, then) in enumerate(zip(invocations, first, strict=False)):
            if now.get("FunctionName") == then["FunctionName"] and "FunctionVersion" in then:
                repeated[position] = {"FunctionVersion": then["FunctionVersion"], **now}
    return repeated


def may_cancel(*, actor: Actor, run: Run) -> bool:
    """Whoever started a run may cancel it, and so may anyone who can edit every space that it reaches."""
    editable = Space.objects.open_to(actor, Role.EDITOR).values("pk")
    return actor.made(run) or not run.reached_spaces.exclude(pk__in=editable).exists()


@transaction.atomic
def cancel_run(*, actor: Actor, run: Run) -> Run:
    """Stop the run at once. Units that are done stay done; no other is written. A finished run is left as it is."""
    get_run(actor=actor, organization=run.organization, run_id=run.pk)
    if not may_cancel(actor=actor, run=run):
        raise Forbidden("Only whoever started a run, or an editor of all its spaces, can cancel it.")
    # Removing the batches takes every lease away. Batches before the run is also the order in which workers lock.
    batches = Batch.objects.filter(run=run)
    list(batches.select_for_update().order_by("pk").values_list("pk"))
    # An operation that has begun may be in a call to its target. It ends itself, once it has recorded the outcome.
    begun = run.operations.filter(state_serial__isnull=False, lead__isnull=False)
    batches.exclude(operation__in=begun.values("lead")).delete()
    active = Run.objects.filter(pk=run.pk, status__in=ACTIVE_STATUSES)
    if active.update(status=RunStatus.CANCELLED, finished_at=timezone.now()):
        if on_cancel := KINDS[run.kind].on_cancel:
            on_cancel(run)
        audit.record(actor, "run.cancel", run.unit or run.space or run.organization, RunID=str(run.pk))
        report_end(run, once_idle=True)
    run.refresh_from_db()
    return run


def require_role_in_scope(actor: Actor, run: Run, role: Role) -> None:
    """Refuse an actor who holds the role nowhere in the run's space or organization."""
    units_in_scope(Run(organization=run.organization, space=run.space, needed_role=role, **actor.as_fields()))


def units_in_scope(run: Run) -> UnitQuerySet:
    """The undeleted units of an unsaved run's organization, space or unit on which its actor has the role it needs."""
    role = Role(run.needed_role)
    spaces = Space.objects.undeleted().filter(organization=run.organization).open_to(run.actor, role)
    if run.space:
        if run.space.organization_id != run.organization_id:
            raise NotFound("No such space.")
        require_in_space(run.actor, run.space, role)
        in_scope = Q(space__in=spaces.filter(pk=run.space.pk).values("pk"))
    else:
        # Listed first: as a subquery, PostgreSQL may work out the role in each space again for each unit.
        if not (space_ids := list(spaces.values_list("pk", flat=True))):
            require_in_organization(run.actor, run.organization, role)
        in_scope = Q(AmongIds("space", space_ids))
    units = Unit.objects.undeleted().filter(in_scope)
    return units.filter(pk=run.unit.pk) if run.unit else units


def start_run(run: Run, units: UnitQuerySet | Sequence[QueuedUnit], **audit_details: object) -> Run:
    """Store and audit a run of any kind that someone asked for, unless its idempotency key names an earlier one."""
    if run.not_before and not is_repeat(run):
        _check_time(run.not_before, run.token)
    request = [run.kind, str(run.space_id), str(run.unit_id), run.parameters, run.dry_run, run.description]
    request += [str(run.origin_id)] if run.origin_id else []
    request += [run.not_before.timestamp()] if run.not_before else []
    run.request_digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
    selected = as_queued(units, "slug", "space") if isinstance(units, UnitQuerySet) else units
    try:
        with transaction.atomic():
            store_run(run, selected)
            subject = run.unit or run.space or run.organization
            audit.record(
                run.actor, "run.start", subject, RunID=str(run.pk), Kind=run.kind, DryRun=run.dry_run, **audit_details
            )
    except IntegrityError:
        if not run.idempotency_key:
            raise
        return _earlier_run(run)
    logger.info("Queued a run of kind %s.", run.kind, extra={"facts": {"run_id": str(run.pk)}})
    return run


def _check_time(moment: datetime, token: Token | None) -> None:
    if moment <= timezone.now():
        raise Invalid("That time has passed. Give one in the future, or none to start now.", field="At")
    if token and token.expires_at and moment >= token.expires_at:
        raise Invalid("Your token expires before that time, and a run cannot outlast its token.", field="At")


def is_repeat(run: Run) -> bool:
    """Whether an unsaved run's idempotency key has been used. It then needs no checks: nothing will be stored."""
    return bool(run.idempotency_key) and _with_same_key(run).exists()


def _with_same_key(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(organization=run.organization, user=run.user, idempotency_key=run.idempotency_key)


def _confined_to(run: Run) -> set[UUID]:
    return set(run.token.spaces if run.token else ())


def _earlier_run(run: Run) -> Run:
    earlier = _with_same_key(run).get()
    if _confined_to(earlier) != _confined_to(run):  # The same words then select other units.
        raise Conflict("This Idempotency-Key was already used with a token for other spaces. Choose another key.")
    if earlier.request_digest != run.request_digest:
        raise Conflict(f"This Idempotency-Key was already used for a different request, run {earlier.pk}.")
    return earlier
