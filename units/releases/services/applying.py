"""Applying a release, now or later, and rolling back to one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction

from units.access import audit
from units.common.errors import Conflict, Invalid
from units.delivery.queries.freezes import freeze_gates
from units.delivery.queries.plans import get_named_plan
from units.delivery.services.freezes import pass_freezes
from units.models import Actor, Pin, Release, ReleaseStatus, Role, Run, Unit
from units.policy.queries.gate_rules import APPROVALS
from units.policy.services.checks import queue_check
from units.queue.services import cancel_waiting
from units.releases.queries.gates import (
    APPLICABLE,
    DESTINATION,
    STATUS,
    ReleaseRefused,
    loaded_pins,
    own_gates,
    revision_gates,
    rollback_gates,
    turn_gate,
)
from units.releases.queries.pins import pin_again
from units.releases.queries.plans import was_begun
from units.releases.queries.releases import RELEASE_RUN, role_to_apply
from units.releases.services.runs import earlier_run, lock_space, new_run, next_number, start, store_release


def apply_release(
    *,
    actor: Actor,
    release: Release,
    at: datetime | None = None,
    named: Sequence[str] = (),
    override_reason: str = "",
    plan_id: str | None = None,
    idempotency_key: str = "",
) -> Run:
    """Queue the release's plan to be carried out. It retries a failed release, and moves a scheduled one.

    `named` are the guarded resources that may go. With `plan_id`, it is refused if the release has another plan now.
    """
    run = new_run(
        actor,
        release.space,
        role_to_apply(release),
        idempotency_key,
        Release=release.number,
        Replace=list(named) if actor.user else [],
        FreezeOverride=override_reason,
    )
    run.not_before = at
    try:
        return _apply(run, release, plan_id)
    except ReleaseRefused:
        _check_earlier(actor, release)
        raise


@transaction.atomic
def roll_back(
    *,
    actor: Actor,
    release: Release,
    dry_run: bool = False,
    named: Sequence[str] = (),
    override_reason: str = "",
    plan_id: str | None = None,
    force_conflicts: bool = False,
    idempotency_key: str = "",
) -> Run:
    """Ship the release's pins again, as a new release. `dry_run` only plans, and that run's ID can be the `plan_id`."""
    space = release.space
    run = new_run(
        actor,
        space,
        Role.APPROVER,
        idempotency_key,
        RollsBackTo=release.number,
        WaivedGates=[APPROVALS],
        Replace=list(named) if actor.user else [],
        FreezeOverride=override_reason,
        ForceConflicts=force_conflicts,
    )
    run.dry_run, run.description = dry_run, f"Roll back to release {release.number}"
    lock_space(space)
    if earlier := earlier_run(run):
        return earlier
    release.refresh_from_db(fields=["live_at"])
    if release.live_at is None:
        never = {STATUS: f"{release} was never wholly live, so it is nothing to go back to."}
        raise ReleaseRefused("The rollback", never)
    pins = pin_again(release)
    if not pins:
        raise Conflict(f"Every unit of release {release.number} has been destroyed or abandoned since.")
    plan = _shown_plan(actor, release, plan_id) if plan_id and not dry_run else None
    gates = rollback_gates(actor, release, pins, plan=plan, named=run.parameters.get("Replace", []))
    if dry_run and DESTINATION not in gates:  # its page shows the other gates
        return start(run, pins)
    _require_open("The rollback", gates, run)
    rollback = Release(
        space=space,
        number=next_number(space),
        **actor.as_fields(),
        description=run.description,
        rolls_back_to=release,
        plan_run=plan,
    )
    store_release(rollback, pins)
    audit.record(actor, "release.roll_back", space, Release=rollback.number, To=release.number)
    return _queue(run, rollback, pins)


@transaction.atomic
def _apply(run: Run, release: Release, plan_id: str | None) -> Run:
    space = release.space
    lock_space(space)
    if earlier := earlier_run(run):
        return earlier
    release.refresh_from_db()
    release.space = space
    if release.status not in APPLICABLE:
        advice = (
            " Roll back to it, or make a new release."
            if release.status == ReleaseStatus.SUPERSEDED and release.live_at
            else ""
        )
        raise ReleaseRefused(str(release), {STATUS: f"It is {release.status}.{advice}"})
    if plan_id and plan_id != str(release.plan_run_id):
        raise Conflict(f"{release} has been planned again. Look at its new plan first.")
    pins, named = loaded_pins(release), run.parameters.get("Replace", [])
    # A rollback runs the triggers itself, so one that is pending does not stop it.
    gates = own_gates(release, pins, named=named, by_person=bool(run.user), pending_too=not release.rolls_back_to_id)
    _require_open(str(release), gates | ({} if run.not_before else turn_gate(release)), run)
    replaced = release.apply_run
    run.description = release.description or str(release)
    _queue(run, release, pins)
    if replaced:
        cancel_waiting(run.actor, replaced, "The release was given another time.")
    return run


def _require_open(subject: str, gates: dict[str, str], run: Run) -> None:
    """A freeze alone is left to `pass_freezes`, since an admin may pass it."""
    if gates and run.space:
        frozen = {} if "FreezeOverride" in run.parameters else freeze_gates(run.space, run.not_before)
        raise ReleaseRefused(subject, gates | frozen)


def _queue(run: Run, release: Release, pins: Sequence[Pin]) -> Run:
    title = f"Release {release.number} of {release.space.slug}"
    run.parameters |= {"Release": release.number, "Message": "\n\n".join(filter(None, [title, release.description]))}
    if release.rolls_back_to_id:
        run.parameters["WaivedGates"] = [APPROVALS]
    if plan := release.plan_run:
        run.origin, run.parameters["Plan"] = plan, str(plan.pk)
        if was_begun(plan):
            run.parameters["Resume"] = True
        if plan.parameters.get("ForceConflicts"):
            run.parameters["ForceConflicts"] = True
    release.apply_run = start(run, pins)
    pass_freezes(run)
    release.status = ReleaseStatus.SCHEDULED if run.not_before else ReleaseStatus.APPLYING
    release.at = run.not_before
    release.save(update_fields=["apply_run", "status", "at"])
    return run


def _shown_plan(actor: Actor, release: Release, plan_id: str) -> Run:
    plan = get_named_plan(actor=actor, organization=release.space.organization, plan_id=plan_id)
    found = (plan.kind, plan.dry_run, plan.space_id, plan.parameters.get("RollsBackTo"))
    if found != (RELEASE_RUN, True, release.space_id, release.number):
        raise Invalid(f"That run is not the DryRun of a rollback to release {release.number}.", field="Plan")
    return plan


@transaction.atomic
def _check_earlier(actor: Actor, release: Release) -> None:
    """Only heads are checked unasked, so a pin whose head has moved on would stay pending for a new trigger."""
    pending = defaultdict(list)
    for pin, gates in revision_gates(release, loaded_pins(release) if release.status in APPLICABLE else []):
        if gates.pending and pin.revision_number != pin.unit.head_number:
            pending[pin.revision_number].append(pin.unit_id)
    for number, unit_ids in pending.items():
        queue_check(actor, Unit.objects.among(unit_ids), number=number)
