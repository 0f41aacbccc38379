"""The live revisions that some checks compare a text with, and which triggers do."""

from collections.abc import Sequence
from functools import cached_property

from django.db.models import Q

from functions.catalog import FUNCTIONS
from functions.errors import EngineError
from functions.model.draft import LiveRevision
from units.models import Revision, Trigger, Unit
from units.models.sql import AmongIds
from units.store.queries.revisions import revision_ids_at

_COMPARING = sorted(name for name, function in FUNCTIONS.items() if function.reads_live_revision)
COMPARES_WITH_LIVE = Q(function_name__in=_COMPARING)  # selects triggers


def compares_with_live(trigger: Trigger) -> bool:
    return trigger.function_name in _COMPARING


def reads_record(trigger: Trigger) -> bool:
    """Whether its result counts only while the unit's `context_digest` stays the same."""
    return trigger.contextual or compares_with_live(trigger)


class LiveRevisions:
    """Of the units as they were loaded. Few functions want them, so all are read when the first is asked for."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self._numbers = {unit.pk: unit.live_revision_number for unit in units if unit.live_revision_number}
        self._not_live = {str(unit.pk) for unit in units if not unit.live_revision_number}

    def add_new(self, unit: Unit) -> None:
        """A unit that is yet to be stored, and so has nothing live."""
        self._not_live.add(str(unit.pk))

    def of(self, unit_id: str) -> LiveRevision | None:
        """None lets a comparison pass, so it is given only for a unit that is known to have nothing live."""
        if unit_id in self._not_live:
            return None
        if unit_id not in self._found:
            raise EngineError("the unit's live revision could not be found")
        return self._found[unit_id]

    @cached_property
    def _found(self) -> dict[str, LiveRevision]:
        if not self._numbers:
            return {}
        keys = revision_ids_at(self._numbers).values()
        rows = Revision.objects.filter(AmongIds("pk", keys)).values_list("unit", "text", "number")
        return {str(unit): LiveRevision(text, number) for unit, text, number in rows}
