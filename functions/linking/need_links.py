"""Replace a unit's placeholders with the values that its linked units offer, and keep those values up to date."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from functions.linking.needs import candidates
from functions.model.attributes import Attribute, in_group
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.registry import NEEDED_GROUP
from functions.model.resource import Resource
from functions.mutations.keyed import counterparts
from functions.paths import format_path
from functions.values import PLACEHOLDER, Place, is_placeholder, leaves

FILLED, PENDING, UNMET, AMBIGUOUS, OVERRIDDEN = STATES = ("Filled", "Pending", "Unmet", "Ambiguous", "Overridden")

_INDEX = re.compile(r"(?<=\.)\d+(?=\.|$)")

Offers = Mapping[str, Sequence[Attribute]]  # what each link's unit provides, oldest link first


class Written(TypedDict):
    """A value that a link wrote. The path names list elements by key where they have one."""

    ResourceType: str
    ResourceName: str  # without its scope, which a link may itself change
    Path: str
    Value: str


@dataclass
class Need:
    """A place that holds a placeholder, or that a link has written."""

    slot: Attribute
    path: str
    state: str
    link: str | None  # the link that wrote the value, or that is to write it
    remembered: Written | None
    offered: dict[str, str]  # each value on offer, with the first link that offers it
    value: str = ""  # what a pending need is to become

    @property
    def wanted_types(self) -> list[str]:
        """Empty if no unit's names can fill it."""
        return [str(value) for setter in self.slot.suitable_setters() for _, value in setter.arguments]


def assess(unit: Unit, offers: Offers, memory: Sequence[tuple[str | None, Written]]) -> list[Need]:
    """The state of each need. `memory` has each value written before, with its link (None if it was inherited)."""
    slots = [slot for slot in in_group(unit, NEEDED_GROUP) if slot.is_text]
    paths = _keyed_paths(slots)
    remembered = _locate(slots, paths, memory)
    found = []
    for index, (slot, path) in enumerate(zip(slots, paths, strict=True)):
        if is_placeholder(slot.value):
            found.append(_open_need(Need(slot, path, UNMET, None, None, _offered(slot, offers))))
        elif index in remembered:
            link, written = remembered[index]
            if link or slot.value == written["Value"]:
                found.append(_written_need(Need(slot, path, UNMET, link, written, _offered(slot, offers)), offers))
    return found


def unfillable(unit: Unit, found: Sequence[Need]) -> list[Need]:
    """The placeholders that `assess` did not find, as they are in no reference. Each is unmet, and wants no type."""
    covered: Counter[tuple[Resource, Place]] = Counter()
    for need in found:
        covered[need.slot.resource, need.slot.place] += need.slot.value.count(PLACEHOLDER)
    slots = [
        Attribute(resource, place)
        for resource in unit.resources
        for place, value in leaves(resource.data)
        if is_placeholder(value) and (not isinstance(value, str) or value.count(PLACEHOLDER) > covered[resource, place])
    ]
    return [Need(slot, path, UNMET, None, None, {}) for slot, path in zip(slots, _keyed_paths(slots), strict=True)]


def fill(unit: Unit, found: Sequence[Need], links: Sequence[str]) -> tuple[Config, list[tuple[str | None, Written]]]:
    """Write the pending values of these links. Returns the text, and the `memory` for the next `assess`."""
    due = [need.state == PENDING and need.link in links for need in found]
    for need, is_due in zip(found, due, strict=True):
        if is_due:
            need.slot.write(need.value)
    # Worked out again, because the value that was written may be its element's key.
    paths = _keyed_paths([need.slot for need in found])
    memory: list[tuple[str | None, Written]] = []
    for need, path, is_due in zip(found, paths, due, strict=True):
        resource = need.slot.resource
        place = Written(ResourceType=resource.type, ResourceName=resource.short_name, Path=path, Value=need.slot.value)
        if is_due or need.state == FILLED:
            memory.append((need.link, place))
        elif need.remembered:
            memory.append((need.link, {**place, "Value": need.remembered["Value"]}))
    return unit.written(), memory


def _offered(slot: Attribute, offers: Offers) -> dict[str, str]:
    offered: dict[str, str] = {}
    for link, provided in offers.items():
        for value in candidates(slot, provided):
            offered.setdefault(value, link)
    return offered


def _open_need(need: Need) -> Need:
    if len(need.offered) == 1:
        need.state, (need.value, need.link) = PENDING, next(iter(need.offered.items()))
    elif need.offered:
        need.state = AMBIGUOUS
    return need


def _written_need(need: Need, offers: Offers) -> Need:
    """Set the state of a need that was written before. It keeps its link as long as that link offers a value."""
    present = need.slot.value
    own = candidates(need.slot, offers.get(need.link or "", ()))
    if present in own:
        need.state = FILLED
    elif need.remembered and present != need.remembered["Value"]:
        need.state = OVERRIDDEN
    elif need.link and need.link not in offers:
        need.state = UNMET  # the link has stopped; it updates this value again if it resumes
    elif present in need.offered:
        need.state, need.link = FILLED, need.offered[present]
    elif len(own) == 1:
        need.state, need.value = PENDING, own[0]
    else:
        _open_need(need)
    return need


def _keyed_paths(slots: Sequence[Attribute]) -> list[str]:
    known: dict[Resource, dict[Place | None, str]] = {}
    for resource in {slot.resource for slot in slots}:
        parts = counterparts(resource.data, resource.data, equal_too=True)
        known[resource] = {part.new_place: part.path for part in parts}
    return [
        known[slot.resource].get(slot.place, format_path(slot.place)) + (f"#{slot.part}" if slot.part else "")
        for slot in slots
    ]


def _locate(
    slots: Sequence[Attribute], paths: Sequence[str], memory: Sequence[tuple[str | None, Written]]
) -> dict[int, tuple[str | None, Written]]:
    """Which slot each remembered value is in.

    It matches in four passes: the same place and value; the same value at another index of a list; the same value in a
    renamed resource; and last, the same place with another value.
    """
    names = {(slot.resource.type, slot.resource.short_name) for slot in slots}

    def keys(resource_type: str, name: str, path: str, value: str) -> list[tuple[str, ...]]:
        shape = _INDEX.sub("*", path)
        return [
            (resource_type, name, path, value),
            (resource_type, name, shape, value),
            (resource_type, shape, value),
            (resource_type, name, path),
        ]

    slot_keys = [keys(s.resource.type, s.resource.short_name, p, s.value) for s, p in zip(slots, paths, strict=True)]
    located: dict[int, tuple[str | None, Written]] = {}
    waiting = list(memory)
    for attempt, only_renamed in enumerate((False, False, True, False)):
        free: dict[tuple[str, ...], list[int]] = {}
        for index in reversed(range(len(slots))):
            if index not in located:
                free.setdefault(slot_keys[index][attempt], []).append(index)
        unplaced = []
        for link, written in waiting:
            resource = (written["ResourceType"], written["ResourceName"])
            indexes = free.get(keys(*resource, written["Path"], written["Value"])[attempt])
            if indexes and not (only_renamed and resource in names):
                located[indexes.pop()] = (link, written)
            else:
                unplaced.append((link, written))
        waiting = unplaced
    return located
