"""Fold newer mutations into older ones, so that one list tells which change last wrote each value."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from functions.api import MutationInfo, ResourceMutation


def _names(entry: ResourceMutation) -> Iterable[str]:
    return [entry["Resource"]["ResourceName"]]


def _short_names(entry: ResourceMutation) -> Iterable[str]:
    return [entry["Resource"]["ResourceNameWithoutScope"]]


Names = Callable[[ResourceMutation], Iterable[str]]
# How an older entry is known, and what a newer one is looked up by. Scoped names go first, so that
# resources of one name in two namespaces stay apart.
_LOOKUPS: tuple[tuple[Names, Names], ...] = (
    (_names, _names),
    (_names, lambda entry: entry.get("Aliases", ())),
    (_short_names, _short_names),
    (_short_names, lambda entry: entry.get("AliasesWithoutScopes", ())),
)


def accumulate(older: list[ResourceMutation], newer: list[ResourceMutation]) -> list[ResourceMutation]:
    """Neither list is changed."""
    if not older:
        return newer
    pairs = match_entries(older, newer)
    merged = [_merge(older[pairs[now]], entry) if now in pairs else entry for now, entry in enumerate(newer)]
    taken = set(pairs.values())
    merged += [entry for was, entry in enumerate(older) if was not in taken]
    return sorted(merged, key=lambda entry: entry["ResourceMutationInfo"]["MutationType"] == "Delete")


def match_entries(older: list[ResourceMutation], newer: list[ResourceMutation]) -> dict[int, int]:
    """For each newer entry, by position, the older one for the same resource."""
    pairs: dict[int, int] = {}
    for known_as, wanted_as in _LOOKUPS:
        taken = set(pairs.values())
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for was in reversed(range(len(older))):
            for name in () if was in taken else known_as(older[was]):
                waiting[older[was]["Resource"]["ResourceType"], name].append(was)
        for now, entry in enumerate(newer):
            for name in wanted_as(entry):
                if now not in pairs and (found := waiting.get((entry["Resource"]["ResourceType"], name))):
                    pairs[now] = found.pop()
        if len(pairs) == min(len(older), len(newer)):
            break
    return pairs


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
