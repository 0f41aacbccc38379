"""Decide which resource of a newer text is which resource of an older one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from functions.model.config import Config
from functions.model.resource import Resource
from functions.mutations.likeness import Trait, clear_winners, is_distinctive, pair_by_content, traits, variant
from functions.toolchains.kubernetes.types import similar_type
from functions.values import METADATA, Place, Value, leaves

Leaf = tuple[Place, type, Hashable]

_NAME_PLACES = {
    ("metadata", "name"),
    ("metadata", "namespace"),
    ("configHub", "configName"),
    ("confighub", "block_name"),
}
# What all namesakes have in common, and so says nothing about which is which.
_IDENTITY_KEYS = ("apiVersion", "kind", "confighub", METADATA)
# A value that this many resources share tells none of them apart, and following it would take quadratic time.
_TOO_COMMON = 32
_LONG_VALUE = 12  # characters; one shared value of this length is evidence enough for a rename
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+|[^\W_]+")
_EDITION = re.compile(r"v[0-9]+|[2456789bcdfghkmt]{10}")  # a version, or the hash that kustomize appends


def _family(resource: Resource) -> Hashable:
    return resource.category, similar_type(resource.type)


_NAME_KEYS: tuple[Callable[[Resource], Hashable], ...] = (
    lambda resource: (resource.category, resource.type, resource.name),
    lambda resource: (resource.category, resource.type, resource.short_name),
    lambda resource: (_family(resource), resource.short_name),
)


def pair(old: Sequence[Resource], new: Sequence[Resource], *, cautious: bool = False) -> dict[int, int]:
    """For each new resource that has a predecessor, by position, the position of that one.

    A merge is `cautious`: a wrong pair would move an edit to another resource, so in doubt there is none.
    """
    names = [*map(_NAME_KEYS[0], old)]
    if not cautious and names == [*map(_NAME_KEYS[0], new)] and len(set(names)) == len(names):
        return {position: position for position in range(len(names))}
    pairs: dict[int, int] = {}
    unpaired = dict(enumerate(old))
    for key in _NAME_KEYS:
        groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, resources in enumerate((old, new)):
            for position, resource in enumerate(resources):
                groups[key(resource)][side].append(position)
        for before, after in groups.values():
            left = [was for was in before if was in unpaired], [now for now in after if now not in pairs]
            if not all(left):
                continue
            if len(before) == len(after) == 1:
                found = {} if cautious and _other_provider(old[before[0]], new[after[0]]) else {after[0]: before[0]}
            else:
                found = _namesakes({was: old[was] for was in before}, {now: new[now] for now in after}, pairs, unpaired)
                if not cautious:
                    taken = set(found.values())
                    rest = [now for now in left[1] if now not in found], [was for was in left[0] if was not in taken]
                    found.update(zip(*rest, strict=False))
            pairs |= found
            for was in found.values():
                del unpaired[was]
        if not unpaired or len(pairs) == len(new):
            return pairs
    candidates = _renames(unpaired, {now: r for now, r in enumerate(new) if now not in pairs})
    if cautious:
        return pairs | _sure_renames(old, new, candidates)
    for _, now, was in sorted(candidates):
        if now not in pairs and was in unpaired:
            pairs[now] = was
            del unpaired[was]
    return pairs


def pair_configs(old: Config, new: Config, *, cautious: bool = False) -> dict[int, int]:
    """As `pair`, except that a file that is one resource stays that resource, whatever happens to it."""
    if len(old.resources) == len(new.resources) == 1 and old.resources[0].category == "AppConfig":
        return {0: 0}
    return pair(old.resources, new.resources, cautious=cautious)


def content(resource: Resource) -> Value:
    if not isinstance(resource.data, dict):
        return resource.data
    return {key: value for key, value in resource.data.items() if key not in _IDENTITY_KEYS}


def _other_provider(old: Resource, new: Resource) -> bool:
    aliases = {variant(old.data), variant(new.data)}
    return old.type == "provider" and len(aliases - {""}) == 2


def _namesakes(
    old: dict[int, Resource], new: dict[int, Resource], pairs: dict[int, int], unpaired: dict[int, Resource]
) -> dict[int, int]:
    """New pairs among resources of one name. Those that are paired already show which values tell nothing."""
    before, after = [*old], [*new]
    index = {was: position for position, was in enumerate(before)}
    known = {position: index[pairs[now]] for position, now in enumerate(after) if pairs.get(now) in index}
    old_data, new_data = ([*map(_unnamed, side.values())] for side in (old, new))
    matched = pair_by_content(old_data, new_data, known, documents=True)
    if old[before[0]].type == "locals":
        _pair_by_any_key([*map(content, old.values())], [*map(content, new.values())], matched)
    found = ((after[now], before[was]) for now, was in matched.items())
    return {now: was for now, was in found if now not in pairs and was in unpaired}


def _pair_by_any_key(old: list[Value], new: list[Value], pairs: dict[int, int]) -> None:
    """A module defines each local once, so one shared key shows that a block was split or joined, not replaced."""
    taken = set(pairs.values())
    holders = {key: was for was, block in enumerate(old) for key in block}
    for now, block in enumerate(new):
        was = next((holders[key] for key in block if key in holders and holders[key] not in taken), None)
        if was is not None and now not in pairs:
            pairs[now] = was
            taken.add(was)


def _unnamed(resource: Resource) -> Value:
    data = content(resource)
    if resource.category != "AppConfig" and isinstance(data, dict) and isinstance(data.get("metadata"), dict):
        return data | {"metadata": {key: value for key, value in data["metadata"].items() if key != "name"}}
    # The keys of a locals block are the user's own, so one called `name` or `env` does not name the block.
    return {"locals": data} if resource.type == "locals" else data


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


def _sure_renames(
    old: Sequence[Resource], new: Sequence[Resource], candidates: list[tuple[int, int, int]]
) -> dict[int, int]:
    """The candidates with a related name, or mostly the same distinctive values, that have no equal rival."""
    if not candidates:
        return {}
    old_marks, new_marks = _distinctive(old), _distinctive(new)
    ranked: list[tuple[tuple[float, ...], int, int]] = []
    for differences, now, was in candidates:
        before, after = old[was].short_name, new[now].short_name
        shared = old_marks[was] & new_marks[now]
        most = 2 * len(shared) > max(len(old_marks[was]), len(new_marks[now]))
        if before == after:
            continue  # namesakes that their content could not pair
        if _related(before, after):
            ranked.append(((0, differences, abs(len(before) - len(after))), now, was))
        elif most and (len(shared) > 1 or any(len(text or "") >= _LONG_VALUE for _, text in shared)):
            ranked.append(((1, differences), now, was))
    return clear_winners(ranked)


def _distinctive(resources: Sequence[Resource]) -> list[set[Trait]]:
    """For each resource, its distinctive values that no other of its kind has."""
    found = [{t for t in traits(content(r)) if t[0] not in _NAME_PLACES and is_distinctive(t)} for r in resources]
    counts = Counter((_family(r), trait) for r, own in zip(resources, found, strict=True) for trait in own)
    return [{t for t in own if counts[_family(r), t] == 1} for r, own in zip(resources, found, strict=True)]


def _related(old: str, new: str) -> bool:
    """Whether one name is the other with a prefix or a suffix, in another spelling, or of another version."""
    words = ([word.lower() for word in _WORD.findall(name) if not _EDITION.fullmatch(word)] for name in (old, new))
    short, long = sorted(words, key=len)
    return bool(short) and (f" {' '.join(short)} " in f" {' '.join(long)} " or "".join(short) == "".join(long))
