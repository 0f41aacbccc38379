"""The masked live state that functions, triggers and links receive."""

from collections.abc import Sequence

from units.models import Unit, UnitState


def live_states(units: Sequence[Unit]) -> dict[str, str]:
    """By unit ID, in one query; in none if no unit has a target."""
    rows = UnitState.objects.filter(unit__in=[unit.pk for unit in units if unit.target_id])
    return {str(unit_id): text for unit_id, text in rows.values_list("unit", "live_text")}
