"""Match the entries of two lists of mutations that describe the same resource."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from functions.api import ResourceMutation
from functions.toolchains.kubernetes.types import similar_type

Keys = Callable[[ResourceMutation], Iterable[Hashable]]


def _keys(names: Callable[[ResourceMutation], Iterable[str]]) -> Keys:
    return lambda entry: [(entry["Resource"]["ResourceType"], name) for name in names(entry)]


_NAME = _keys(lambda entry: [entry["Resource"]["ResourceName"]])
_SHORT_NAME = _keys(lambda entry: [entry["Resource"]["ResourceNameWithoutScope"]])
_ALIASES = _keys(lambda entry: entry.get("Aliases", ()))
_SHORT_ALIASES = _keys(lambda entry: entry.get("AliasesWithoutScopes", ()))


def _across_types(entry: ResourceMutation) -> Iterable[Hashable]:
    """Keys that match an entry to one of a similar type, but only if it changes apiVersion or kind."""
    if entry["PathMutationMap"].keys().isdisjoint(("apiVersion", "kind")):
        return ()
    return _similar(entry)


def _similar(entry: ResourceMutation) -> Iterable[Hashable]:
    names = (entry["Resource"]["ResourceNameWithoutScope"], *entry.get("AliasesWithoutScopes", ()))
    return [(similar_type(entry["Resource"]["ResourceType"]), name) for name in names]


# How an older entry is known, and what a newer one is looked up by. Scoped names go first, so that
# resources of one name in two namespaces stay apart.
_LOOKUPS: tuple[tuple[Keys, Keys], ...] = (
    (_NAME, _NAME),
    (_NAME, _ALIASES),
    (_SHORT_NAME, _SHORT_NAME),
    (_SHORT_NAME, _SHORT_ALIASES),
    (_SHORT_ALIASES, _SHORT_NAME),
    (_SHORT_ALIASES, _SHORT_ALIASES),
    (_similar, _across_types),
)


def match_entries(
    older: Sequence[ResourceMutation], newer: Sequence[ResourceMutation], *, former_names: bool = False
) -> dict[int, int]:
    """For each newer entry, by position, the older one for the same resource.

    With `former_names`, a name that an older resource has since given up finds it too.
    """
    pairs: dict[int, int] = {}
    for known_as, wanted_as in _LOOKUPS:
        if len(pairs) == min(len(older), len(newer)):
            break
        if known_as is _SHORT_ALIASES and not former_names:
            continue
        taken = set(pairs.values())
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for was in reversed(range(len(older))):
            for key in () if was in taken else known_as(older[was]):
                waiting[key].append(was)
        for now, entry in enumerate(newer):
            for key in wanted_as(entry):
                while now not in pairs and (found := waiting.get(key)):
                    if (was := found.pop()) not in taken:
                        pairs[now] = was
                        taken.add(was)
    return pairs
