"""Fold newer mutations into older ones, so that one list tells which change last wrote each value."""

from collections.abc import Iterator

from functions.api import MutationInfo, ResourceMutation
from functions.mutations.entries import match_entries


def accumulate(older: list[ResourceMutation], newer: list[ResourceMutation]) -> list[ResourceMutation]:
    """Neither list is changed."""
    if not older:
        return newer
    pairs = match_entries(older, newer)
    merged = [_merge(older[pairs[now]], entry) if now in pairs else entry for now, entry in enumerate(newer)]
    taken = set(pairs.values())
    merged += [entry for was, entry in enumerate(older) if was not in taken]
    return sorted(merged, key=lambda entry: entry["ResourceMutationInfo"]["MutationType"] == "Delete")


def _merge(older: ResourceMutation, newer: ResourceMutation) -> ResourceMutation:
    was, now = older["ResourceMutationInfo"]["MutationType"], newer["ResourceMutationInfo"]["MutationType"]
    result = (older if now == "None" else newer).copy()
    if now not in ("None", "Delete", "Replace") and was != "None":
        if was == "Delete":
            result["ResourceMutationInfo"] = {**newer["ResourceMutationInfo"], "MutationType": "Replace"}
        else:
            result["ResourceMutationInfo"] = older["ResourceMutationInfo"]
            result["PathMutationMap"] = _merge_paths(older["PathMutationMap"], newer["PathMutationMap"])
    result["Aliases"] = older.get("Aliases", {}) | newer.get("Aliases", {})
    result["AliasesWithoutScopes"] = older.get("AliasesWithoutScopes", {}) | newer.get("AliasesWithoutScopes", {})
    return result


def _merge_paths(older: dict[str, MutationInfo], newer: dict[str, MutationInfo]) -> dict[str, MutationInfo]:
    result = {path: info for path, info in older.items() if not any(above in newer for above in ancestors(path))}
    for path, info in newer.items():
        mutation_type = info["MutationType"]
        if path in older and mutation_type != "Delete":
            was = older[path]["MutationType"]
            mutation_type = "Replace" if was == "Delete" else was
        result[path] = {**info, "MutationType": mutation_type}
    return result


def ancestors(path: str) -> Iterator[str]:
    """The resolved paths above this one, nearest first."""
    while path := path.rpartition(".")[0]:
        yield path
