"""Copy one effective value from a linked unit to a place in another unit."""

from dataclasses import dataclass
from typing import TypedDict

from functions.errors import EngineError
from functions.linking.effective_values import effective_values
from functions.linking.need_links import FILLED, OVERRIDDEN, PENDING
from functions.model.attributes import at_path
from functions.model.draft import DraftResource, Unit
from functions.paths import parse_path
from functions.toolchains.kubernetes.types import SECRET
from functions.toolchains.redaction import REDACTED
from functions.values import SENSITIVE, Place, Value, as_text, is_placeholder, leaves, same

WAITING, BLOCKED = "Waiting", "Blocked"
STATES = (FILLED, PENDING, WAITING, BLOCKED, OVERRIDDEN)


class Location(TypedDict):
    """A place in a unit. The name may be empty where the unit has one resource of the type."""

    ResourceType: str
    ResourceName: str
    Path: str


@dataclass(frozen=True)
class CarriedValue:
    """The state of a value link. The reason quotes nothing from the linked unit."""

    state: str
    reason: str = ""
    value: Value = None
    place: Place = ()  # of a pending value, in `resource`
    resource: DraftResource | None = None


def check_location(unit: Unit, location: Location) -> None:
    """Raise EngineError unless the unit has the resource, and the path can name one place only."""
    _resource(unit, location)
    path = parse_path(location["Path"])
    if any(segment.kind in ("each", "descend", "append") for segment in path.segments):
        raise EngineError("the path must name one place, without * or -")


def offer(linked_unit: Unit, source: Location) -> CarriedValue:
    """Read the value at `source`. The state is Pending if it can be copied; otherwise the reason says why not."""
    try:
        resource = _resource(linked_unit, source)
        path = parse_path(source["Path"])
        [effective] = effective_values(linked_unit, [resource], path)
        values = [found.report()["Value"] for found in effective.found]
    except EngineError:
        return CarriedValue(BLOCKED, "The linked unit does not have exactly one such resource, or the path misfits it.")
    if resource.type == SECRET and path.segments[0].name in ("data", "stringData"):
        return CarriedValue(BLOCKED, "A link never carries a Secret's data.")
    if effective.unknown:
        return CarriedValue(WAITING, "The value is unknown until the linked unit is applied.")
    if not values or values[0] is None:
        return CarriedValue(WAITING, "The linked unit has no value there yet.")
    scalars = [leaf for _, leaf in leaves(values[0])]
    if any(isinstance(leaf, str) and (SENSITIVE in leaf or REDACTED in leaf) for leaf in scalars):
        return CarriedValue(BLOCKED, "The value is sensitive or redacted, so it is not carried.")
    if any(map(is_placeholder, scalars)):
        return CarriedValue(WAITING, "The linked unit has a placeholder there.")
    return CarriedValue(PENDING, value=values[0])


def carry(unit: Unit, destination: Location, offered: CarriedValue, written: Value) -> CarriedValue:
    """Write an offered value into the draft, unless a person has changed the value that the link last wrote.

    `written` is that last value, or None if the link has written nothing yet.
    """
    if offered.state != PENDING:
        return offered
    try:
        resource = _resource(unit, destination)
        slots = at_path(unit, [resource], parse_path(destination["Path"]), create=True)
        if not slots:
            raise EngineError("the path leads through a list element that is not there")
        [slot] = slots
        present, value = slot.value, _fitted(resource, slot.value, offered.value)
        if same(present, value):
            return CarriedValue(FILLED, value=value)
        kept = present is None or same(present, written) or any(is_placeholder(leaf) for _, leaf in leaves(present))
        if written is not None and not kept:
            return CarriedValue(OVERRIDDEN, "The value was changed since the link wrote it, so it is left alone.")
        if slot.part:
            slot.write(as_text(offered.value))
        else:
            resource.set(slot.place, value)
    except EngineError as error:
        return CarriedValue(BLOCKED, f"The value cannot be written: {error}.")
    return CarriedValue(PENDING, value=value, place=slot.place, resource=resource)


def _resource(unit: Unit, location: Location) -> DraftResource:
    kind, name = location["ResourceType"], location["ResourceName"]
    found = [*filter(None, [unit.named(kind, name)])] if name else unit.of_type(kind)
    if len(found) != 1:
        raise EngineError(f"there is {'more than one' if found else 'no'} {kind} {name}".rstrip())
    return found[0]


def _fitted(resource: DraftResource, present: Value, value: Value) -> Value:
    """The value in the form that the text stores.

    A number that replaces a string is written as a string, because env values and ConfigMap data must be strings.
    """
    if isinstance(value, dict):
        return {key: _fitted(resource, None, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_fitted(resource, None, item) for item in value]
    if isinstance(value, str) or isinstance(present, str) or resource.untyped:
        return resource.document.stored_text(as_text(value))
    return value
