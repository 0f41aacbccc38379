"""Read a ResourceMutationList that a caller supplies."""

from typing import Any

from functions.api import MutationInfo, ResourceMutation
from functions.errors import EngineError
from functions.formats.json_input import expect, field, load_records
from functions.paths import parse_path

MUTATION_TYPES = ("None", "Add", "Update", "Replace", "Delete")


def read_mutations(text: str) -> list[ResourceMutation]:
    return [_entry(record) for record in load_records(text)]


def _entry(record: dict[str, Any]) -> ResourceMutation:
    resource = field(record, "Resource", dict)
    name, paths = field(resource, "ResourceName", str), field(record, "PathMutationMap", dict)
    for path in filter(None, paths):
        parse_path(path)
    return {
        "Resource": {
            "ResourceName": name,
            "ResourceNameWithoutScope": field(resource, "ResourceNameWithoutScope", str) or name.rpartition("/")[2],
            "ResourceType": field(resource, "ResourceType", str),
            "ResourceCategory": field(resource, "ResourceCategory", str),
        },
        "ResourceMutationInfo": _info(field(record, "ResourceMutationInfo", dict)),
        "PathMutationMap": {path: _info(expect(info, dict, "a path's mutation")) for path, info in paths.items()},
        "Aliases": field(record, "Aliases", dict),
        "AliasesWithoutScopes": field(record, "AliasesWithoutScopes", dict),
    }


def _info(record: dict[str, Any]) -> MutationInfo:
    mutation_type = field(record, "MutationType", str) or "None"
    if mutation_type not in MUTATION_TYPES:
        raise EngineError(f"MutationType must be one of {', '.join(MUTATION_TYPES)}")
    return {
        "MutationType": mutation_type,
        "Index": field(record, "Index", int),
        "Predicate": field(record, "Predicate", bool),
        "Value": field(record, "Value", str),
    }
