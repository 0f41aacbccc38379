"""For the drivers that write files, and take all of a run's units at once."""

from abc import ABC
from dataclasses import replace

from units.providers.driver import Desired, Driver, Journal, Options
from units.providers.errors import ProviderError
from units.providers.parts import LeftError, OneJournal, Part, PartOutcome, Shipment
from units.providers.records import Drift, Plan, State


class ManyAtOnce(Driver, ABC):
    """A subclass overrides the three `_many` methods. One unit is then a call with one part."""

    takes_many = True

    def plan(self, desired: Desired, state: State, options: Options) -> Plan:
        return _plan_in(*self.plan_many([Part(desired, state, options)]))

    def plan_destroy(self, live_desired: Desired, state: State, options: Options) -> Plan:
        return _plan_in(*self.plan_many([Part(live_desired, state, options, remove=True)]))

    def apply(self, desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        return self._write_one(Part(desired, state, options), OneJournal(journal))

    def destroy(self, live_desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        return self._write_one(Part(live_desired, state, options, remove=True), OneJournal(journal))

    def _write_one(self, part: Part, journal: OneJournal) -> Plan:
        return _plan_in(journal.record(*self.write_many(Shipment([part], journal))))

    def refresh(self, live_desired: Desired, state: State, journal: Journal) -> list[Drift]:
        journals = OneJournal(journal)
        return journals.record(*self.refresh_many([Part(live_desired, state, Options())], journals)).drift


def permit(part: Part, plan: Plan) -> None:
    """Raises unless the part's options allow the plan. A removal needs no further leave to delete."""
    options = replace(part.options, allow_destructive=True) if part.remove else part.options
    options.permit(plan["Steps"], plan["Basis"])


def leave_dependents(shipment: Shipment, errors: dict[Part, ProviderError]) -> None:
    """Add an error for each part that waits for a failed one. In a whole shipment, that is every part."""
    for part in shipment.parts:
        if (shipment.whole and errors) or any(other in errors for other in part.after):
            errors.setdefault(part, LeftError())


def _plan_in(outcome: PartOutcome) -> Plan:
    if outcome.error:
        raise outcome.error
    assert outcome.plan is not None
    return outcome.plan
