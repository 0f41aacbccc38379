"""Decide which resource of a newer text is which resource of an older one."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from functions.model.config import Config
from functions.model.resource import Resource
from functions.toolchains.kubernetes.types import similar_type
from functions.values import Place, leaves

Leaf = tuple[Place, type, Hashable]

_NAME_PLACES = {
    ("metadata", "name"),
    ("metadata", "namespace"),
    ("configHub", "configName"),
    ("confighub", "block_name"),
}
# A value that this many resources share tells none of them apart, and following it would take quadratic time.
_TOO_COMMON = 32


def _family(resource: Resource) -> Hashable:
    return resource.category, similar_type(resource.type)


_NAME_KEYS: tuple[Callable[[Resource], Hashable], ...] = (
    lambda resource: (resource.category, resource.type, resource.name),
    lambda resource: (resource.category, resource.type, resource.short_name),
    lambda resource: (_family(resource), resource.short_name),
)


def pair(old: Sequence[Resource], new: Sequence[Resource]) -> dict[int, int]:
    """For each new resource that has a predecessor, by position, the position of that one."""
    pairs: dict[int, int] = {}
    unpaired = dict(enumerate(old))
    for key in _NAME_KEYS:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for was, resource in unpaired.items():
            waiting[key(resource)].append(was)
        for now, resource in enumerate(new):
            if now not in pairs and (namesakes := waiting.get(key(resource))):
                pairs[now] = namesakes.popleft()
                del unpaired[pairs[now]]
        if not unpaired or len(pairs) == len(new):
            return pairs
    for _, now, was in sorted(_renames(unpaired, {now: r for now, r in enumerate(new) if now not in pairs})):
        if now not in pairs and was in unpaired:
            pairs[now] = was
            del unpaired[was]
    return pairs


def pair_configs(old: Config, new: Config) -> dict[int, int]:
    """As `pair`, except that a file that is one resource stays that resource, whatever happens to it."""
    if [resource.category for resource in (*old.resources, *new.resources)] == ["AppConfig"] * 2 and old.resources:
        return {0: 0} if new.resources else {}
    return pair(old.resources, new.resources)


def _renames(old: dict[int, Resource], new: dict[int, Resource]) -> list[tuple[int, int, int]]:
    """Pairs that share at least half of their values, each with the number of paths that differ."""
    old_leaves = {was: _leaves(resource) for was, resource in old.items()}
    holders: defaultdict[Hashable, list[int]] = defaultdict(list)
    for was, resource in old.items():
        family = _family(resource)
        for leaf in (None, *old_leaves[was]):
            holders[family, leaf].append(was)
    candidates = []
    seen: Counter[Hashable] = Counter()
    for now, resource in new.items():
        family, own = _family(resource), _leaves(resource)
        first = max(seen[family] - _TOO_COMMON // 2, 0)
        seen[family] += 1
        likely = set(holders[family, None][first : first + _TOO_COMMON])
        likely.update(was for leaf in own if len(found := holders[family, leaf]) <= _TOO_COMMON for was in found)
        candidates += [
            (len({leaf[0] for leaf in own ^ old_leaves[was]}), now, was)
            for was in likely
            if 2 * len(own & old_leaves[was]) >= max(len(own), len(old_leaves[was]))
        ]
    return candidates


def _leaves(resource: Resource) -> set[Leaf]:
    return {(place, type(value), value) for place, value in leaves(resource.data) if place not in _NAME_PLACES}
