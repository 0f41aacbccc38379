"""The present state of a unit's value links."""

from dataclasses import replace

from functions.errors import EngineError
from functions.linking import value_links
from functions.model import draft
from functions.toolchains.table import parse_config
from units.lineage.queries.links import LinkInputs
from units.models import Link, Unit


def with_carried_values(unit: Unit, links: list[Link]) -> list[Link]:
    """The links of one unit, each value link with its `carried`. A hidden linked unit's value is left out."""
    carriers = [link for link in links if link.carries_value]
    if not carriers:
        return links
    inputs = LinkInputs([unit])
    try:
        found = inputs.carry(unit, draft.Unit(parse_config(unit.toolchain, unit.head.text), {}))
        fault = ""
    except EngineError as error:
        found, fault = {}, f"The link cannot be worked out: {error}"
    for link in carriers:
        link.carried = found.get(link) or value_links.CarriedValue(value_links.BLOCKED, link.stopped or fault)
        if not link.visible_to_unit:
            link.carried = replace(link.carried, value=None)
    return links
