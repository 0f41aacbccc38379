"""Planning texts that are no revisions yet. Call it on a worker, outside a transaction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from functions.errors import EngineError
from functions.text.storable import storable_text
from units.access.queries.roles import role_in_space
from units.common.errors import DomainError
from units.delivery.drivers import desired_text, last_applied, open_driver
from units.delivery.jobs.claims import RunClaims, TargetClaims
from units.delivery.queries.targets import get_states
from units.delivery.services.states import state_in
from units.delivery.shared_states import sharing_for_preview
from units.models import Actor, Role, Target, Unit
from units.providers.driver import Driver
from units.providers.errors import ProviderError
from units.providers.parts import Options, Part, Sharing
from units.providers.records import Failure, Plan
from units.store.queries.redacted_values import without_redacted

_REFUSALS = (ProviderError, DomainError, EngineError)


class Proposed(NamedTuple):
    unit: Unit  # it may be unsaved
    text: str | None  # None removes it
    encoding: str = "utf-8"


def plan_texts(actor: Actor, proposed: Sequence[Proposed]) -> list[Plan]:
    """A plan for each, in their order. Whatever goes wrong is among its Failures."""
    by_target: dict[Target | None, list[int]] = defaultdict(list)
    for at, each in enumerate(proposed):
        by_target[each.unit.target].append(at)
    plans: dict[int, Plan] = {}
    for target, places in by_target.items():
        try:
            if target is None:
                raise ProviderError("The unit has no target.")
            with open_driver(target) as driver:
                found = _plan_on(actor, target, driver, {at: proposed[at] for at in places})
        except _REFUSALS as error:
            found = {at: _refusal(str(error)) for at in places}
        organization_id = proposed[places[0]].unit.space.organization_id
        plans.update(zip(found, without_redacted(organization_id, [*found.values()]), strict=True))
    return [plans[at] for at in range(len(proposed))]


def _plan_on(actor: Actor, target: Target, driver: Driver, proposed: dict[int, Proposed]) -> dict[int, Plan]:
    read_only = not role_in_space(actor=actor, space=target.space).covers(Role.APPROVER)
    shared = TargetClaims(target, driver, many=len(proposed) > 1, wanted={})
    stored, parts = get_states([each.unit for each in proposed.values()]), {}
    plans: dict[int, Plan] = {}
    for at, (unit, text, encoding) in proposed.items():
        if text is None and not unit.is_live:
            plans[at] = {"Steps": [], "Failures": [], "Warnings": []}
            continue
        try:
            row = stored[unit.pk]
            wanted = last_applied(row) if text is None else desired_text(unit, text, encoding, lazy=driver.takes_many)
            state = state_in(row)
            parts[at] = Part(
                wanted, state, Options(read_only=read_only, claims=RunClaims(shared, row, state)), text is None
            )
        except _REFUSALS as error:
            plans[at] = _refusal(str(error))
    # A release would put these on the target first.
    founding = [part.desired for part in parts.values() if not part.remove and driver.is_foundation(part.desired)]
    alongside = [resource for each in founding for resource in each.config.resources]
    sharing = (
        sharing_for_preview(target, [each.unit for each in proposed.values()]) if driver.shares_state else Sharing()
    )
    ready = [
        replace(part, options=replace(part.options, alongside=alongside, sharing=sharing)) for part in parts.values()
    ]
    for at, outcome in zip(parts, driver.plan_many(ready) if ready else [], strict=True):
        plans[at] = outcome.plan or _refusal(driver.scrub(str(outcome.error)))
        plans[at].pop("Basis", None)
    return plans


def _refusal(reason: str) -> Plan:
    failure: Failure = {"Resource": "", "Path": "", "Reason": storable_text(reason), "Line": None}
    return {"Steps": [], "Failures": [failure], "Warnings": []}
