"""Making a plan, keeping what it rests on, and holding a later apply or destroy to it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from units.common.sealing import seal, unseal
from units.delivery.drivers import last_applied
from units.delivery.queries.claims import others_inside
from units.delivery.queries.targets import get_state
from units.models import Operation
from units.providers.driver import Driver, Options
from units.providers.errors import CheckError, StalePlanError
from units.providers.parts import Part
from units.providers.records import Action, Identity, Plan, State, Status
from units.providers.shown import Shown, digest

logger = logging.getLogger(__name__)


class _Kept(TypedDict):
    """The private part of a plan. Its stored steps will not do, since redaction may change those."""

    Steps: Mapping[str, Sequence[str]]
    Basis: str | None
    Drift: str | None  # stands in for the basis of a driver that gives none
    Inside: dict[str, list[str]] | None  # other units' objects that would go with a step


class _Discarding:
    """A journal for reading a target without keeping anything."""

    def save(self, state: State) -> None: ...

    def check(self) -> None: ...

    def claim(self, identity: Identity) -> None: ...

    def progress(self, resource: str, action: Action, status: Status, message: str = "") -> None: ...


@dataclass(frozen=True)
class Planner:
    """For one operation: an apply, a destroy, or the plan of either."""

    driver: Driver
    operation: Operation
    part: Part

    def show(self, plan: Plan) -> None:
        """Put the plan and its private part on the unsaved operation."""
        self.operation.plan = plan
        _require_no_failures(plan)
        self.part.options.mark_guarded(plan["Steps"])
        kept: _Kept = {
            "Steps": Shown.of(plan).steps,
            "Basis": plan.get("Basis"),
            "Drift": None if "Basis" in plan else self._drift(),
            "Inside": _inside(self.operation),
        }
        self.operation.sealed_shown = seal(kept)

    def check(self, plan: Plan, planned: Operation | None, *, resuming: bool) -> None:
        """Raise what a write would, given a fresh plan of it."""
        _require_no_failures(plan)
        kept = _kept(planned) if planned else None
        shown = self._shown(kept, resuming=resuming) if kept else None
        replace(self.part.options, shown=shown).permit(plan["Steps"], plan.get("Basis", ""))
        if kept and kept["Drift"] is not None and not resuming and self._drift() != kept["Drift"]:
            raise StalePlanError("a refresh now finds other values")

    def held_to(self, planned: Operation, *, resuming: bool) -> Options:
        """Raise StalePlanError if the plan no longer holds, or return options with which the driver does."""
        shown, part = self._shown(_kept(planned), resuming=resuming), self.part
        if shown.basis is not None and (self.driver.takes_many or not part.remove):
            return replace(part.options, shown=shown)
        # A driver that gives no basis need not call `permit`, nor pass it all of its steps.
        plan = (self.driver.plan_destroy if part.remove else self.driver.plan)(part.desired, part.state, part.options)
        self.check(plan, planned, resuming=resuming)
        return replace(part.options, shown=Shown.of(plan) if "Basis" in plan else None)

    def _shown(self, kept: _Kept, *, resuming: bool) -> Shown:
        # What a destroy was to delete may have gone with another unit's Namespace, earlier in the same run.
        return Shown(kept["Steps"], kept["Basis"], partly_done=resuming or self.part.remove)

    def _drift(self) -> str | None:
        """Steps alone would miss a change to the target where a driver lists no properties."""
        unit = self.operation.unit
        if not unit.is_live:
            return None
        try:
            applied = last_applied(get_state(unit))
            return digest(self.driver.refresh(applied, self.part.state, _Discarding()))
        except Exception as error:  # a plug-in that cannot refresh can still plan and apply
            logger.warning("%s could not be read for a plan: %s.", unit.full_name, type(error).__name__)
            return None


def _require_no_failures(plan: Plan) -> None:
    if plan["Failures"]:
        raise CheckError(plan["Failures"])


def _kept(planned: Operation) -> _Kept:
    """Raises StalePlanError if more would now go with one of its steps."""
    if planned.sealed_shown:
        kept: _Kept = unseal(planned.sealed_shown)
        if kept["Inside"] is not None:
            _require_no_more_inside(planned, kept["Inside"])
        return kept
    steps = Shown.of(planned.plan).steps  # an earlier release made this plan
    return {"Steps": steps, "Basis": None, "Drift": None, "Inside": None}


def _inside(planned: Operation) -> dict[str, list[str]]:
    return others_inside(actor=planned.run.actor, unit=planned.unit, steps=planned.plan["Steps"])


def _require_no_more_inside(planned: Operation, before: dict[str, list[str]]) -> None:
    for resource, objects in _inside(planned).items():
        # They are not named here: whoever reads the message may not see their units.
        if set(objects).difference(before.get(resource, ())):
            raise StalePlanError(f"{resource} now holds more objects of other units")
