"""What keeps a release from being applied. The request asks, and the worker asks again when its time comes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from units.common.errors import Conflict
from units.common.wording import gates_in_words, some_lines, some_names
from units.delivery.queries.freezes import freeze_gates
from units.models import Actor, OperationKind, Pin, Release, ReleaseStatus, Run, RunStatus
from units.models.related import attach
from units.policy.queries.gate_rules import is_approval
from units.policy.queries.gates import GateReasons, Gates, load_gates
from units.providers.git.files import UNSYNCED
from units.releases.queries.pins import locate, withdrawn
from units.releases.queries.plans import failures_of, guarded_in, outdated_operations

PLAN, GUARDED, DESTINATION, UNITS = "plan", "guarded", "destination", "units"
STATUS, APPLYING, HELD = "status", "applying", "held"
WHY_HELD = "The space is held after a rollback, until a person lifts the hold or applies a release."
# A Failed one is retried, and a Scheduled one gets another time.
APPLICABLE = (ReleaseStatus.PLANNED, ReleaseStatus.SCHEDULED, ReleaseStatus.FAILED)
LAST_NUMBER = 2**31 - 1  # of a release that will be newer than all others


class ReleaseRefused(Conflict):
    def __init__(self, subject: str, gates: dict[str, str]) -> None:
        super().__init__(f"{subject} has closed gates. {gates_in_words(gates)}")
        self.gates = gates


def gates_of(release: Release, actor: Actor | None = None) -> GateReasons:
    """Name to reason, for an apply that names no guarded resource. Empty once there is nothing left to apply."""
    if release.status not in APPLICABLE:
        return GateReasons()
    scheduled = release.status == ReleaseStatus.SCHEDULED
    named = release.apply_run.parameters.get("Replace", []) if scheduled and release.apply_run else []
    closed = own_gates(release, loaded_pins(release), named=named, by_person=actor is None or actor.user is not None)
    closed.update({} if scheduled else turn_gate(release))
    closed.update(freeze_gates(release.space, release.at if scheduled else None))
    return closed


def loaded_pins(release: Release) -> list[Pin]:
    """With their units as they are now."""
    unread = (f"unit__{name}" for name in ("created_at", "updated_at", "labels", "head_revision", "upstream_pins"))
    pins = list(release.pins.select_related("unit").defer(*unread).order_by("unit__slug", "pk"))
    attach([pin.unit for pin in pins], "space", "target")
    return pins


def own_gates(
    release: Release, pins: Sequence[Pin], *, named: Collection[str], by_person: bool, pending_too: bool = True
) -> GateReasons:
    """All but the freezes and the wait for another release. The release and its pins may be unsaved."""
    closed = GateReasons(_order_gates(release, by_person=by_person) | pin_gates(release, pins))
    decided = set()
    stopped: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))  # by gate, then by reason
    for pin, gates in revision_gates(release, pins):
        for gate in gates.entries:
            if not gate.warn and (pending_too or gate.state != "pending"):
                stopped[gate.name][gate.message].append(f"{pin.unit.slug} (revision {pin.revision_number})")
                if gate.state != "pending":
                    decided.add(gate.name)
    closed.pending = [name for name in stopped if name not in decided]
    for name, reasons in stopped.items():
        closed[name] = listed([f"{some_names(units)}: {reason}" for reason, units in reasons.items()])
    if release.plan_run and DESTINATION not in closed and UNITS not in closed:  # no new plan would mend those
        closed.update(_plan_gates(release.plan_run, named))
    return closed


def rollback_gates(
    actor: Actor, to: Release, pins: Sequence[Pin], *, plan: Run | None, named: Collection[str]
) -> dict[str, str]:
    """For a rollback that is no release yet, but for the freezes. It runs pending triggers itself."""
    rollback = Release(space=to.space, number=LAST_NUMBER, rolls_back_to=to, plan_run=plan)
    closed = own_gates(rollback, pins, named=named, by_person=actor.user is not None, pending_too=False)
    if plan and plan.status == RunStatus.SUCCEEDED and PLAN not in closed:
        planned = plan.operations.values_list("unit", "revision_number", "action")
        wanted = {
            (pin.unit_id, pin.revision_number, OperationKind.DESTROY if pin.remove else OperationKind.APPLY)
            for pin in pins
        }
        if wanted != set(planned):
            closed[PLAN] = "What is live has changed since the plan was made. Plan it again."
    return closed | turn_gate(rollback)


def revision_gates(release: Release, pins: Iterable[Pin]) -> list[tuple[Pin, Gates]]:
    """The gates of each pinned revision. What a rollback ships has been live, so it needs no new approval."""
    shipped = [pin for pin in pins if not pin.remove]
    found = load_gates([pin.revision_id for pin in shipped])
    if release.rolls_back_to_id:
        for gates in found.values():
            gates.entries = [gate for gate in gates.entries if not is_approval(gate.name)]
    return [(pin, found[pin.revision_id]) for pin in shipped]


def turn_gate(release: Release) -> dict[str, str]:
    other = release.space.releases.filter(status=ReleaseStatus.APPLYING).exclude(pk=release.pk).first()
    return {APPLYING: f"{other} is being applied. Wait for it, or cancel it."} if other else {}


def _order_gates(release: Release, *, by_person: bool) -> dict[str, str]:
    later = release.space.releases.filter(number__gt=release.number).order_by("number")
    if newer := later.exclude(live_at=None).last():
        return {STATUS: f"{newer} has been live since it was made. Make a new release."}
    if release.space.held and not by_person:
        return {HELD: WHY_HELD}
    if release.space.held and later.exclude(rolls_back_to=None).exists():
        return {HELD: "The space is held after a rollback, and this release is older. Make a new release."}
    return {}


def pin_gates(release: Release, pins: Sequence[Pin]) -> dict[str, str]:
    """Pins never change, so only a new release opens these, or undoing what closed them."""
    moved, changed, left_out = [], [], withdrawn(pin.unit for pin in pins)
    for pin in pins:
        unit, (address, digest) = pin.unit, locate(pin.unit)
        if pin.remove and not unit.is_live:
            continue
        if digest != pin.digest:
            moved.append(f"{unit.slug} was pinned to {_place(pin.address)}, and {_goes(pin, address)}.")
        elif unit.pk in left_out:
            changed.append(f"{unit.slug} has been destroyed or abandoned since.")
        elif release.rolls_back_to_id:
            continue
        elif pin.remove and not unit.deleted_at:
            changed.append(f"{unit.slug} has been brought back since, and this release would remove it.")
        elif not pin.remove and unit.deleted_at and not unit.is_live:
            changed.append(f"{unit.slug} has been deleted since.")
    found, advice = {DESTINATION: moved, UNITS: changed}, "" if release.rolls_back_to_id else " Make a new release."
    return {name: listed(reasons) + advice for name, reasons in found.items() if reasons}


def _place(address: dict[str, str]) -> str:
    return " at ".join(filter(None, [address["Target"], address["Destination"]]))


def _goes(pin: Pin, address: dict[str, str]) -> str:
    if not address["Target"]:
        return "has no target now"
    return (
        "that target leads elsewhere now"
        if _place(address) == _place(pin.address)
        else f"goes to {_place(address)} now"
    )


def _plan_gates(plan: Run, named: Collection[str]) -> dict[str, str]:
    if not plan.is_finished:
        return {PLAN: "It is still being planned."}
    if plan.pruned_at or plan.status == RunStatus.CANCELLED:
        return {PLAN: f"Its plan was {'pruned' if plan.pruned_at else 'cancelled'}. Plan it again."}
    if plan.status == RunStatus.FAILED:
        return {PLAN: f"Its plan failed. {listed(failures_of(plan))} Mend that, and plan it again."}
    outdated = outdated_operations(plan).order_by("unit__slug")
    if slugs := list(outdated.values_list("unit__slug", flat=True)):
        return {PLAN: f"The state or target of {some_names(slugs)} has changed since the plan was made. Plan it again."}
    unnamed = [each for each in guarded_in(plan) if each.resource not in named and each.name not in named]
    lead = "These would be deleted or replaced with all that they hold, so a person has to name each (Replace):"
    advice = f" {UNSYNCED}" if any(each.undoes_commit for each in unnamed) else ""
    return {GUARDED: f"{lead} {listed([each.name for each in unnamed])}{advice}"} if unnamed else {}


def listed(sentences: Sequence[str]) -> str:
    """With full stops, since advice may follow."""
    return some_lines([each if each.endswith(".") else f"{each}." for each in sentences])
