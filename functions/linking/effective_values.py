"""A unit's live resources, and effective values: the text's where it sets one, else the target's."""

import re
from dataclasses import dataclass

from functions.errors import EngineError
from functions.model.attributes import Attribute, at_path
from functions.model.draft import DraftResource, Unit, pick_by_name
from functions.model.matching import find
from functions.mutations.keyed import by_key, list_key
from functions.paths import Path
from functions.toolchains.opentofu import OPENTOFU
from functions.toolchains.table import parse_yaml_form
from functions.values import Value, as_text, leaves, lookup

_INTERPOLATION = re.compile(r"(?<!\$)\$\{|(?<!%)%\{")


def live_unit(unit: Unit) -> Unit:
    """The resources of LiveState, which is YAML in every toolchain."""
    try:
        return Unit(parse_yaml_form(unit.toolchain.name, unit.live_state), {})
    except EngineError as error:
        raise EngineError(f"LiveState cannot be read: {error}") from None


@dataclass(frozen=True)
class EffectiveValues:
    """What is known of one path in one resource of the text."""

    resource: DraftResource
    found: list[Attribute]
    unknown: bool = False  # only the target can tell, and the resource is not live yet


def effective_values(unit: Unit, resources: list[DraftResource], path: Path) -> list[EffectiveValues]:
    live = live_unit(unit)
    return [_effective(unit, resource, _live_twin(live, resource), path) for resource in resources]


def _live_twin(live: Unit, resource: DraftResource) -> DraftResource | None:
    alike = [each for each in live.of_type(resource.type) if each.category == resource.category]
    if resource.name.lstrip("/") != resource.short_name:
        # If the text names a namespace, a resource of the same name in another namespace is not a match.
        alike = [each for each in alike if each.name in (resource.name, f"/{resource.short_name}")]
    index = pick_by_name([each.name for each in alike], resource.name)
    return None if index is None else alike[index]


def _effective(unit: Unit, resource: DraftResource, twin: DraftResource | None, path: Path) -> EffectiveValues:
    written = at_path(unit, [resource], path)
    found = {each.place: each for each in written if not _is_expression(unit, each.value)}
    several = path.descends or any(segment.kind == "each" for segment in path.segments)
    if (found and not several) or _asks_for_none(resource, path):
        return EffectiveValues(resource, [*found.values()])
    if twin is None:
        return EffectiveValues(resource, [*found.values()], unknown=len(found) < max(_elements(resource, path), 1))
    twin.name, twin.data = resource.name, _in_order_of(resource.data, twin.data)
    describe = unit.toolchain.registry.describer(twin)
    for place, _, _ in find(twin.data, path, nulls=not path.part):
        entry = describe(place, path.part)[1] if path.part else None
        found.setdefault(place, Attribute(twin, place, path.part, entry, live=True))
    return EffectiveValues(resource, [*found.values()])


def _elements(resource: DraftResource, path: Path) -> int:
    """How many elements of the text the path's last wildcard stands for."""
    ends = [position + 1 for position, segment in enumerate(path.segments) if segment.kind == "each"]
    return len(find(resource.data, Path(path.segments[: max(ends, default=0)])))


def _asks_for_none(resource: DraftResource, path: Path) -> bool:
    """Whether the path leads through a list that the text leaves empty on purpose."""
    above = (find(resource.data, Path(path.segments[:length])) for length in range(1, len(path.segments)))
    return any(matches and all(match.value == [] for match in matches) for matches in above)


def _is_expression(unit: Unit, value: Value) -> bool:
    """An HCL reference or call says how to compute a value; what it came to is in the live state."""
    texts = (leaf for _, leaf in leaves(value) if isinstance(leaf, str))
    return unit.toolchain is OPENTOFU and any(map(_INTERPOLATION.search, texts))


def _in_order_of(written: Value, live: Value, name: str | int = "") -> Value:
    """The live value with the elements of keyed lists in the text's order, so that an index means one element."""
    if isinstance(written, dict) and isinstance(live, dict):
        return {key: _in_order_of(written.get(key), item, key) for key, item in live.items()}
    if not (isinstance(written, list) and isinstance(live, list)):
        return live
    if field := list_key(name, written, live):
        positions = by_key(field, written)
        live = sorted(live, key=lambda element: positions.get(as_text(element[field]), len(positions)))
    return [_in_order_of(lookup(written, (index,)), item) for index, item in enumerate(live)]
