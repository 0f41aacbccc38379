"""What a unit needs from others, what it provides to them, and which of the two go together."""

from collections.abc import Iterable

from functions.linking.effective_values import live_unit
from functions.model.attributes import Attribute, in_group
from functions.model.draft import Unit
from functions.model.registry import NEEDED_GROUP, PROVIDED_GROUP
from functions.toolchains.kubernetes.references import provided_name
from functions.toolchains.kubernetes.types import NAME_PLACE, TOOLCHAIN
from functions.values import is_placeholder


def needs(unit: Unit, group: str = NEEDED_GROUP) -> list[Attribute]:
    """The strings, or parts of strings, that hold a placeholder where another unit could supply the value."""
    return [found for found in in_group(unit, group) if found.is_text and is_placeholder(found.value)]


def provided(unit: Unit) -> list[Attribute]:
    """The names of the unit's resources that others can refer to, and the names of all its live resources."""
    return [found for found in (*in_group(unit, PROVIDED_GROUP), *_live_names(unit)) if found.is_text]


def _live_names(unit: Unit) -> list[Attribute]:
    live = live_unit(unit).resources if unit.toolchain.name == TOOLCHAIN else []
    known = unit.toolchain.registry.known_type
    return [Attribute(found, NAME_PLACE, entry=provided_name(known(found.type)), live=True) for found in live]


def fills(offer: Attribute, need: Attribute) -> bool:
    """Whether a provided value is of the sort that a need asks for. A `kind` beside the need must agree."""
    if not (offer.entry and offer.entry.getter and need.entry) or offer.entry.attribute != need.entry.attribute:
        return False
    offered = (*offer.entry.getter.arguments, *offer.bindings)
    return any((*setter.arguments, *need.bindings) == offered for setter in need.suitable_setters())


def candidates(need: Attribute, offers: Iterable[Attribute]) -> list[str]:
    """The distinct values that could fill a need, placeholders aside. It is met if there is exactly one."""
    return sorted({offer.value for offer in offers if fills(offer, need) and not is_placeholder(offer.value)})
