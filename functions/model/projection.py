"""A unit's resources as JSON, which is searched far faster than its text can be parsed."""

import json
import re
from typing import NamedTuple

import msgspec

from functions.model.config import Config
from functions.values import Value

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


_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_encode_quickly = msgspec.json.Encoder().encode
_EXPONENT = re.compile(r"e-?[0-9]++[,\]}]")
_decode = msgspec.json.Decoder(list[ProjectedResource]).decode


def project(config: Config) -> str:
    """Printable ASCII, so that any database stores it, whatever the escapes in the text spell."""
    resources = [(each.type, each.name, each.short_name, each.category, each.data) for each in config.resources]
    return _as_json(resources) + EXACT if resources else NO_RESOURCES


def _as_json(resources: Value) -> str:
    try:
        quick = _encode_quickly(resources).decode()
    except UnicodeEncodeError:  # half of a surrogate pair
        return _encode(resources)
    # A search relies on the slower writer's spelling. The two differ in escapes, very large or small floats, and NaN.
    if not quick.isascii() or "\x7f" in quick or "0.0000" in quick or _EXPONENT.search(quick):
        return _encode(resources)
    return _encode(resources) if "null" in quick and _decode(quick) != resources else quick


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
