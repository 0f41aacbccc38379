"""A unit's resources as JSON, which is searched far faster than its text can be parsed."""

import json
from typing import NamedTuple

import msgspec

from functions.model.config import Config
from functions.values import Value, compact_json

NO_RESOURCES = "[]"
# Ends each projection that has its text's keys in order. Those of earlier releases lack it, wherever they were kept.
EXACT = " "


class ProjectedResource(NamedTuple):
    """What a where expression can see of a resource."""

    type: str
    name: str
    short_name: str
    category: str
    data: Value


_decode = msgspec.json.Decoder(list[ProjectedResource]).decode


def project(config: Config) -> str:
    """Printable ASCII, so that any database stores it, whatever the escapes in the text spell."""
    resources = [[each.type, each.name, each.short_name, each.category, each.data] for each in config.resources]
    return compact_json(resources) + EXACT if resources else NO_RESOURCES


def most_nodes(projection: str) -> int:
    """At least the number of keys and values. Each follows one of these marks."""
    return sum(map(projection.count, (",", '":', "{", "[")))


def read_projection(projection: str) -> list[ProjectedResource]:
    try:
        return _decode(projection)
    except msgspec.DecodeError:
        # YAML and TOML have NaN and infinities, which only the slower reader takes.
        return [*map(ProjectedResource._make, json.loads(projection))]


def as_projected(text: str) -> str:
    """How a piece of a key or of a string value is spelled in a projection."""
    return json.dumps(text)[1:-1]
