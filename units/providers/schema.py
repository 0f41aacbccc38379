"""Attribute schemas: what a resource type takes and gives, and what must stay hidden."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from functions.values import Fault, Place, Value, canonical, type_name
from units.providers.errors import ProviderError
from units.providers.records import AttributeFacts, Json

PROVIDER_KEY = "__provider"
_TYPES = {"string": (str,), "int": (int,), "float": (int, float), "bool": (bool,), "list": (list,), "set": (list,)}


@dataclass(frozen=True)
class Attribute:
    """`attributes` describes a map, or each map in a list or set."""

    type: Literal["string", "int", "float", "bool", "list", "set", "map", "any"] = "string"
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    default: Value = None
    attributes: Mapping[str, "Attribute"] = field(default_factory=dict)

    def accepts(self, value: Value) -> bool:
        return self.type == "any" or (
            isinstance(value, dict) if self.type == "map" else type(value) in _TYPES[self.type]
        )


Schema: TypeAlias = Mapping[str, Attribute]


def validate_schema(owner: str, schema: Schema) -> None:
    for name, a in schema.items():
        rules = {
            "is a reserved name": name == PROVIDER_KEY,
            "has an unknown type": a.type not in (*_TYPES, "map", "any"),
            "must be required, optional, computed, or optional and computed": a.required == (a.optional or a.computed),
            "is write-only, so it cannot be computed or have a default": a.write_only
            and (a.computed or a.default is not None),
            "can have a default only if it is optional": a.default is not None and not a.optional,
            "cannot have attributes of its own": bool(a.attributes) and a.type not in ("list", "set", "map"),
        }
        if reason := next((reason for reason, broken in rules.items() if broken), ""):
            raise ProviderError(f"{owner}: {name} {reason}")
        if a.default is not None and not a.accepts(a.default):
            raise ProviderError(f"{owner}: {name} has a default of another type")
        validate_schema(f"{owner}.{name}", a.attributes)


def _maps(value: Value, place: Place) -> list[tuple[Place, Value]]:
    return [((*place, i), item) for i, item in enumerate(value)] if isinstance(value, list) else [(place, value)]


def faults(schema: Schema, values: Value, place: Place = ()) -> Iterator[Fault]:
    if not isinstance(values, dict):
        yield place, f"must be a map, not {type_name(values)}"
        return
    yield from (((*place, name), "is not a known attribute") for name in values if name not in schema)
    for name, attribute in schema.items():
        here, value = (*place, name), values.get(name)
        if value is None:
            if attribute.required:
                yield here, "is required"
        elif not (attribute.required or attribute.optional):
            yield here, "is computed by the target and cannot be set"
        elif not attribute.accepts(value):
            yield here, f"must be of type {attribute.type}, not {type_name(value)}"
        elif attribute.attributes:
            for at, item in _maps(value, here):
                yield from faults(attribute.attributes, item, at)


def described(schema: Schema, values: Value, place: Place = ()) -> Iterator[tuple[Place, Attribute]]:
    """Each value that is there, with its attribute."""
    for name, attribute in schema.items() if isinstance(values, dict) else ():
        if name in values:
            yield (*place, name), attribute
            for at, item in _maps(values[name], (*place, name)):
                yield from described(attribute.attributes, item, at)


def left_to_target(schema: Schema, values: Json, place: Place = ()) -> Iterator[Place]:
    """The computed attributes that these inputs do not set."""
    for name, attribute in schema.items():
        if name not in values:
            if attribute.computed:
                yield (*place, name)
        elif attribute.attributes:
            for at, item in _maps(values[name], (*place, name)):
                yield from left_to_target(attribute.attributes, item, at)


def normalized(schema: Schema, values: Value, *, defaults: bool = False) -> Value:
    """With sets sorted, so that indexes are stable, and without null attributes."""
    if isinstance(values, list):
        return [normalized(schema, item, defaults=defaults) for item in values]
    if not (schema and isinstance(values, dict)):
        return values
    result = dict(values)
    for name, attribute in schema.items():
        value = attribute.default if defaults and values.get(name) is None else values.get(name)
        result[name] = normalized(attribute.attributes, value, defaults=defaults)
        if value is None:
            del result[name]
        elif attribute.type == "set" and isinstance(value, list):
            result[name].sort(key=canonical)
    return result


def with_defaults(defaults: Json, inputs: Json) -> Json:
    """The inputs, with defaults wherever they say nothing."""
    merged = dict(inputs)
    for name, default in defaults.items():
        if inputs.get(name) is None:
            merged[name] = default
        elif isinstance(default, dict) and isinstance(inputs[name], dict):
            merged[name] = with_defaults(default, inputs[name])
    return merged


def facts(schema: Schema, prefix: str = "") -> dict[str, AttributeFacts]:
    found: dict[str, AttributeFacts] = {}
    for name, a in schema.items():
        found[prefix + name] = {
            "Type": a.type,
            "Required": a.required,
            "Optional": a.optional,
            "Computed": a.computed,
            "Sensitive": a.sensitive,
            "WriteOnly": a.write_only,
        }
        found |= facts(a.attributes, f"{prefix}{name}." if a.type == "map" else f"{prefix}{name}.*.")
    return found
