"""Providers' schemas. They are large and slow to get, so a worker keeps those that it used last."""

import json
from collections.abc import Callable, Hashable, Iterator

from units.providers.opentofu.values import Shape
from units.providers.records import AttributeFacts, IdentityField, IdentitySchema, Json, ListSchema

_SECTIONS = {
    "managed": "resource_schemas",
    "data": "data_source_schemas",
    "ephemeral": "ephemeral_resource_schemas",
    "identity": "resource_identity_schemas",
    "list": "list_resource_schemas",
}
_TYPES = {"number": "float", "object": "map", "single": "map", "group": "map", "tuple": "list", "dynamic": "any"}
_KEPT = 8


class Schemas:
    def __init__(self, document: Json) -> None:
        # As text they take a tenth of the memory.
        self._texts: dict[tuple[str, str], str] = {}
        self._sources: dict[str, str] = {}
        for source, provider in document.get("provider_schemas", {}).items():
            self._texts["provider", source.rpartition("/")[2]] = json.dumps(provider.get("provider", {}))
            for mode, section in _SECTIONS.items():
                self._texts |= {(mode, name): json.dumps(item) for name, item in provider.get(section, {}).items()}
            self._sources |= dict.fromkeys(provider.get(_SECTIONS["list"], ()), source)

    def shape(self, mode: str, kind: str) -> Shape:
        return Shape(json.loads(self._texts.get((mode, kind), "{}")))

    def listable(self) -> dict[str, str]:
        """Each type with its provider's source."""
        return self._sources

    def identity_schemas(self) -> list[IdentitySchema]:
        found = {kind: self.shape(mode, kind).schema for mode, kind in sorted(self._texts) if mode == "identity"}
        return [
            {
                "ResourceType": kind,
                "Version": schema.get("version", 0),
                "Fields": [_identity_field(name, each) for name, each in schema.get("attributes", {}).items()],
            }
            for kind, schema in found.items()
        ]

    def list_schemas(self) -> list[ListSchema]:
        return [{"ResourceType": k, "Config": dict(facts(self.shape("list", k)))} for k in sorted(self._sources)]


def _identity_field(name: str, schema: Json) -> IdentityField:
    kind = Shape(schema).kind
    return {
        "Name": name,
        "Type": _TYPES.get(kind, kind),
        "RequiredForImport": bool(schema.get("required_for_import")),
        "OptionalForImport": bool(schema.get("optional_for_import")),
    }


_recent: dict[Hashable, Schemas] = {}


def cached(key: Hashable, load: Callable[[], Json]) -> Schemas:
    _recent[key] = schemas = _recent.pop(key, None) or Schemas(load())
    if len(_recent) > _KEPT:
        del _recent[next(iter(_recent))]
    return schemas


def facts(shape: Shape, prefix: str = "") -> Iterator[tuple[str, AttributeFacts]]:
    for name, member in shape.members().items():
        schema, kind = member.schema, _TYPES.get(member.kind, member.kind)
        required = bool(schema.get("required") or schema.get("min_items"))
        fact: AttributeFacts = {
            "Type": kind,
            "Required": required,
            "Optional": bool(schema.get("optional")) or ("block" in schema and not required),
            "Computed": bool(schema.get("computed")),
            "Sensitive": bool(schema.get("sensitive")),
            "WriteOnly": bool(schema.get("write_only")),
        }
        yield prefix + name, fact
        yield from facts(member, f"{prefix}{name}.*." if member.kind in ("list", "set", "map") else f"{prefix}{name}.")
