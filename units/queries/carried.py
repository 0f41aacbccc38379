"""How a unit's value links stand."""

from dataclasses import replace

from functions import carrying, draft
from functions.config import Config
from functions.errors import EngineError
from units.models import Link, Unit
from units.queries.links import Supply


def carriages(unit: Unit, links: list[Link]) -> list[Link]:
    """The links of one unit, each value link with its `carriage`. A hidden provider's value is left out."""
    carriers = [link for link in links if link.carries_value]
    if not carriers:
        return links
    supply = Supply([unit])
    try:
        found = supply.carry(unit, draft.Unit(Config.parse(unit.toolchain, unit.head.text), {}))
        fault = ""
    except EngineError as error:
        found, fault = {}, f"The link cannot be worked out: {error}"
    for link in carriers:
        link.carriage = found.get(link) or carrying.Carriage(carrying.BLOCKED, link.stopped or fault)
        if not link.visible_provider:
            link.carriage = replace(link.carriage, value=None)
    return links
