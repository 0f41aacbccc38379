"""Telling someone of a damaged revision."""

from units.models import Actor, Space
from units.models.errors import Damaged


def damage_told_to(actor: Actor, damage: Damaged) -> str:
    """It names the revision only if the actor can see its unit."""
    if damage.space_id is None:
        return str(damage)
    seen = Space.objects.filter(pk=damage.space_id).open_to(actor)
    return damage.told_in(seen.values_list("pk", flat=True).first())
