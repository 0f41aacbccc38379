"""The engine's values, read by their schema: secrets set apart, unknowns marked and sets sorted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from functions.formats.hcl.strings import protect
from functions.values import Place, Value, canonical, leaves

Schema = dict[str, Any]  # a block or an attribute, as `providers schema -json` gives it
_NESTINGS = ("list", "set", "map")


@dataclass(frozen=True)
class SensitiveValue:
    """A value that is never shown. It still compares, so that a plan can report that it changed."""

    value: Value = field(repr=False)


@dataclass(frozen=True, eq=False)
class Unknown:
    """Known only after apply."""


@dataclass(frozen=True)
class Shape:
    """Reads the schema of a block, an attribute or a type through one interface."""

    schema: Schema

    @property
    def secret(self) -> bool:
        return bool(self.schema.get("sensitive") or self.schema.get("write_only"))

    @property
    def kind(self) -> str:
        kind = self.schema.get("nested_type", self.schema).get("nesting_mode") or self.schema.get("type", "")
        return str(kind[0] if isinstance(kind, list) else kind)

    def members(self) -> dict[str, "Shape"]:
        body = self._body()
        return {
            name: Shape(item) for part in ("attributes", "block_types") for name, item in body.get(part, {}).items()
        }

    def child(self, key: str | int) -> "Shape":
        if isinstance(kind := self.schema.get("type"), list):
            return Shape({"type": kind[1] if kind[0] in _NESTINGS else _item(kind[1], key) or ""})
        body = self._body()
        if self.kind in _NESTINGS:
            return Shape({"block": body})
        return Shape(body.get("attributes", {}).get(key) or body.get("block_types", {}).get(key) or {})

    def _body(self) -> Schema:
        return self.schema.get("block") or self.schema.get("nested_type") or {}


def read(value: Value, shape: Shape, sensitive: Value = None, unknown: Value = None) -> Value:
    """Wrap a value's sensitive and unknown parts. The schema counts too: Terraform leaves some secrets unmarked."""
    if unknown is True:
        return Unknown()
    if sensitive is True or shape.secret:
        return None if value is None else SensitiveValue(value)
    if isinstance(value, dict):
        keys = dict.fromkeys([*value, *(unknown if isinstance(unknown, dict) else ())])
        return {k: read(value.get(k), shape.child(k), _item(sensitive, k), _item(unknown, k)) for k in keys}
    if isinstance(value, list):
        items = [read(v, shape.child(i), _item(sensitive, i), _item(unknown, i)) for i, v in enumerate(value)]
        # Sort a set with its secrets blanked, because the order could reveal them.
        return sorted(items, key=lambda item: canonical(render(item, "", ""))) if shape.kind == "set" else items
    return value


def unwrap(value: Value, shape: Shape) -> Value:
    """A state file stores a value of no fixed type together with its type."""
    if isinstance(value, dict):
        if shape.kind == "dynamic" and value.keys() == {"value", "type"}:
            return value["value"]
        return {key: unwrap(item, shape.child(key)) for key, item in value.items()}
    return [unwrap(item, shape.child(i)) for i, item in enumerate(value)] if isinstance(value, list) else value


def render(value: Value, secret: str, unknown: Value, scrub: Callable[[str], str] = str) -> Value:
    if isinstance(value, dict):
        return {key: render(item, secret, unknown, scrub) for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, secret, unknown, scrub) for item in value]
    if isinstance(value, SensitiveValue | Unknown):
        return secret if isinstance(value, SensitiveValue) else unknown
    return scrub(value) if isinstance(value, str) else value


def secrets_in(value: Value) -> Iterator[str]:
    for _, leaf in leaves(value):
        if isinstance(leaf, SensitiveValue):
            yield from (str(text) for _, text in leaves(leaf.value) if text and not isinstance(text, bool))


def is_empty(value: Value) -> bool:
    return value in (None, "", [], {})


def differences(before: Value, after: Value, place: Place = ()) -> Iterator[tuple[Place, Value, Value]]:
    """Null and empty are alike: providers turn one into the other when they first read what they made."""
    if before == after or (is_empty(before) and is_empty(after)):
        return
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        for key in sorted({*(before or ()), *(after or ())}):
            yield from differences(_item(before, key), _item(after, key), (*place, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, (*place, index))
    else:
        yield place, before, after


def _item(container: Value, key: str | int) -> Value:
    if isinstance(container, list):
        return container[key] if isinstance(key, int) and key < len(container) else None
    return container.get(key) if isinstance(container, dict) else None


def literal(value: Value) -> Value:
    """A value for an HCL tree, in which its strings stay text."""
    if isinstance(value, dict):
        return {protect(key): literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return protect(value) if isinstance(value, str) else value
