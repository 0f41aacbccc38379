"""Tell apart values that have no name, or all the same one, by what they hold."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence

from functions.values import Value, as_text, canonical, leaves, lookup

Trait = tuple[tuple[str, ...], str | None]  # the keys that lead to a value, and that value; None for the keys alone

# Two maps that differ in one of these are two things, however alike they are otherwise.
_NAMING = [
    *((key,) for key in ("name", "key", "id", "alert", "record", "job_name", "topologyKey", "secretKey")),
    *((key,) for key in ("env", "environment", "stage", "profile")),
    *((key, "name") for key in ("metadata", "resource", "secretRef", "configMapRef", "secret", "configMap")),
    ("confighub", "block_name"),
]
# The same, but here having none is a name too: the default provider, or the document for all profiles.
_VARIANTS = [
    ("alias",),
    *(
        place
        for key in ("spring.config.activate.on-profile", "spring.profiles")
        for place in ((key,), tuple(key.split(".")), ("spring", key.removeprefix("spring.")))
    ),
]
_MAY_NAME = re.compile(r"(?i)(name|[_-]id|path|host|region|cluster|url)$")
_WORD = re.compile(r"[A-Za-z][A-Za-z_-]*")
_VOCABULARY_KEY = re.compile(r"(?i)(type|kind|apiVersion|apiGroups?|category|policy|protocol|operator|effect|mode)$")
_COMMON_VALUE = re.compile(
    r"(?s).{0,2}|[-+]?[0-9.]{1,5}[A-Za-z%]{0,2}|(?:[A-Z][a-z]+)+|0\.0\.0\.0(/0)?|confighubplaceholder|999999999"
    r"|(?i:true|false|null|none|yes|off|auto|default|enabled|disabled|debug|info|warn|error|https?|latest)"
)


def traits(value: Value) -> set[Trait]:
    """What a value holds, without list positions. Each line of a text counts on its own."""
    found: set[Trait] = set()
    for place, leaf in leaves(value):
        keys = tuple(key for key in place if isinstance(key, str))
        found.add((keys, None))
        found.update((keys, line) for line in as_text(leaf).split("\n"))
    return found


def is_distinctive(trait: Trait) -> bool:
    """Whether two unrelated things are unlikely to share it. Types, booleans and small numbers are everywhere."""
    keys, text = trait
    return not (text is None or _COMMON_VALUE.fullmatch(text) or (keys and _VOCABULARY_KEY.search(keys[-1])))


def variant(value: Value) -> str:
    """A provider's alias or a document's profile; empty if there is none."""
    found = (lookup(value, place) for place in _VARIANTS)
    return next((as_text(name) for name in found if not isinstance(name, dict | None)), "")


def names(value: Value) -> dict[str, str]:
    """The fields by which a map says which one it is."""
    found = {".".join(place): lookup(value, place) for place in _NAMING} | {"": variant(value) or None}
    return {key: as_text(name) for key, name in found.items() if isinstance(name, str | int)}


def pair_unique(
    old: Sequence[Value], new: Sequence[Value], key: Callable[[Value], Hashable], pairs: dict[int, int]
) -> None:
    """Add to `pairs` (new position: old position) those that alone have their key on each side. None is no key."""
    was, now = (_sole_holders([key(value)] for value in side) for side in (old, new))
    taken = set(pairs.values())
    for name, position in now.items():
        if name is not None and name in was and position not in pairs and was[name] not in taken:
            pairs[position] = was[name]


def pair_by_content(
    old: Sequence[Value], new: Sequence[Value], known: Mapping[int, int], *, documents: bool = False
) -> dict[int, int]:
    """For each new value that is clearly one of the old, the position of that one. In doubt there is no pair.

    Whole `documents` need more evidence than a list's items, since more hangs on them and any key may name them.
    """
    pairs, taken = dict(known), set(known.values())
    equal: defaultdict[str, deque[int]] = defaultdict(deque)
    for was, value in enumerate(old):
        if was not in taken:
            equal[canonical(value)].append(was)
    for now, value in enumerate(new):
        if now not in pairs and (twins := equal.get(canonical(value))):
            pairs[now] = twins.popleft()
    if len(pairs) < min(len(old), len(new)):
        pair_unique(old, new, lambda value: tuple(names(value).items()) or None, pairs)
        if any(map(variant, (*old, *new))):
            pair_unique(old, new, variant, pairs)
        pairs |= clear_winners(_candidates(old, new, pairs, documents))
    return pairs


def clear_winners(candidates: Collection[tuple[tuple[float, ...], int, int]]) -> dict[int, int]:
    """Of (cost, new position, old position), the pairs that are cheaper than any other for either of their two."""
    pairs: dict[int, int] = {}
    by_cost = defaultdict(list)
    for cost, now, was in candidates:
        by_cost[cost].append((now, was))
    used_new: set[int] = set()
    used_old: set[int] = set()
    for cost in sorted(by_cost):
        free = [(now, was) for now, was in by_cost[cost] if now not in used_new and was not in used_old]
        in_new, in_old = Counter(now for now, _ in free), Counter(was for _, was in free)
        pairs |= {now: was for now, was in free if in_new[now] == in_old[was] == 1}
        used_new.update(in_new)
        used_old.update(in_old)
    return pairs


def _sole_holders(holdings: Iterable[Iterable[Hashable]]) -> dict[Hashable, int]:
    holders: dict[Hashable, int] = {}
    for position, held in enumerate(holdings):
        for item in held:
            holders[item] = -1 if item in holders else position
    return {item: position for item, position in holders.items() if position >= 0}


def _candidates(
    old: Sequence[Value], new: Sequence[Value], pairs: Mapping[int, int], documents: bool
) -> list[tuple[tuple[float, ...], int, int]]:
    """Unpaired values that share something which none of their siblings has, and much else."""
    old_traits, new_traits = [*map(traits, old)], [*map(traits, new)]
    # A copy that one side added shares its traits with the original, so on the new side they need not be unique.
    holders, taken = _sole_holders(old_traits), set(pairs.values())
    old_names = [*map(names, old)]
    candidates: list[tuple[tuple[float, ...], int, int]] = []
    for now, own in enumerate(new_traits):
        if now in pairs:
            continue
        own_names = names(new[now])
        for was in {holders[trait] for trait in own if trait in holders} - taken:
            other, shared = old_traits[was], own & old_traits[was]
            if variant(old[was]) != variant(new[now]) or any(
                own_names.get(k, n) != n for k, n in old_names[was].items()
            ):
                continue
            if sum(map(is_distinctive, shared)) < _evidence_needed(old[was], own - shared, other - shared, documents):
                continue
            # Equal keys alone make half. That is enough only where the keys are what tells siblings apart.
            if 2 * len(shared) + (max(len(old), len(new)) > 1) > min(len(own), len(other)):
                candidates.append(((-len(shared) / len(own | other),), now, was))
    return candidates


def _evidence_needed(old: Value, gained: set[Trait], lost: set[Trait], document: bool) -> int:
    """How many distinctive values two maps must share, if they differ in a value that may be their name."""
    written = {keys for keys, _ in gained}
    replaced = [(keys, text) for keys, text in lost if keys in written and keys]
    if any(len(keys) == 1 and _MAY_NAME.search(keys[0]) for keys, _ in replaced):
        return 1 + document
    # A document often names itself in its first value, under whatever key. So does an item, if that value is a word.
    first = next((place for place, _ in leaves(old)), ())
    lost_names = [text or "" for keys, text in replaced if keys == first[:1] == first and is_distinctive((keys, text))]
    return 2 * bool(lost_names) if document else any(map(_WORD.fullmatch, lost_names))
