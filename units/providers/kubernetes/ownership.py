"""Who wrote which part of an object, from its managedFields."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from functions.values import Value

_PREFIX = "hedgerow/"
_CONTROLLERS = ("kube-controller-manager", "kube-scheduler", "kubelet", "k3s")


def manager_of(space: str, unit: str) -> str:
    """Each unit is a manager of its own, so that two cannot overwrite each other, even through different targets."""
    name = f"{_PREFIX}{space}/{unit}"
    return name if len(name) <= 128 else f"{name[:111]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def is_unit(manager: str) -> bool:
    return manager.startswith(_PREFIX)


def entries(body: Value) -> list[Value]:
    found: list[Value] = body["metadata"].get("managedFields", [])
    return found


def authors(body: Value) -> list[str]:
    """The managers that wrote the object's configuration, as opposed to its status or scale."""
    names = {entry.get("manager", "") for entry in entries(body) if not entry.get("subresource")}
    return sorted(names.difference(_CONTROLLERS))


def field_set(body: Value, managers: Iterable[str]) -> Value:
    """The union of what these managers own."""
    fields: Value = {}
    for entry in entries(body):
        if entry.get("manager", "") in managers and not entry.get("subresource"):
            fields = _union(fields, entry.get("fieldsV1", {}))
    return fields


def handed_over(body: Value, managers: Sequence[str], heir: str) -> list[Value]:
    """managedFields in which the heir owns what the managers did, so that leaving a field out removes it."""
    merged = [*managers, heir]
    kept = [entry for entry in entries(body) if entry.get("manager", "") not in merged or entry.get("subresource")]
    entry = {"manager": heir, "operation": "Apply", "apiVersion": body["apiVersion"], "fieldsType": "FieldsV1"}
    return [*kept, {**entry, "fieldsV1": field_set(body, merged)}]


def owned(value: Value, fields: Value) -> Value:
    """The part of a value that a field set names. An empty set names all of it."""
    if not fields:
        return value
    if isinstance(value, dict):
        return {key: owned(item, fields[f"f:{key}"]) for key, item in value.items() if f"f:{key}" in fields}
    if not isinstance(value, list):
        return value
    members = [(name[0], json.loads(name[2:]), inner) for name, inner in fields.items() if name != "."]
    items = []
    for index, item in enumerate(value):
        for form, key, inner in members:
            if form == "k" and all(item.get(name) == part for name, part in key.items()):
                items.append({**owned(item, inner), **key})
            elif (form, key) in (("v", item), ("i", index)):
                items.append(item)
    return items


def _union(a: Value, b: Value) -> Value:
    return {key: _union(a.get(key, {}), b.get(key, {})) for key in {**a, **b}}
