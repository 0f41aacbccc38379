"""Keep two valid versions of a Kubernetes object from merging into an invalid one."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from functions.merge.clashes import BOTH_CHANGED, Clash, only
from functions.merge.trees import Setting, TreeMerge, ValueVersions
from functions.mutations.keyed import ABSENT, by_key, joined, list_key, selector
from functions.paths import format_key
from functions.toolchains.kubernetes.consistency import inconsistencies
from functions.values import Value, same

Faults = Callable[[Value], set[tuple[str, ...]]]

_MOST_SEARCHES = 16  # each takes several merges; past this, all of the resource's changes are held back


def merge_validly(versions: ValueVersions, setting: Setting) -> tuple[TreeMerge, Value]:
    """Merge, but hold back upstream's changes that break a rule which both sides keep. They make one conflict.

    Taking that conflict gives a valid object too: it undoes the local edits that stand in the way.
    """
    tree = TreeMerge(setting)
    everything = tree.merge(versions)
    if not tree.clashes and (everything is versions.ours or not inconsistencies(everything)):
        return tree, everything
    known = inconsistencies(versions.ours) | inconsistencies(versions.theirs)

    def faults(value: Value) -> set[tuple[str, ...]]:
        return inconsistencies(value) - known

    def valid_choice(invalid: Value) -> list[Clash]:
        local_edits = ValueVersions("", versions.theirs, invalid, versions.theirs)
        _, valid = _valid_part(local_edits, Setting(setting.kind), faults)
        whole = Clash(BOTH_CHANGED, "", versions.base, valid, merged, partial=True)
        return [] if same(valid, merged) else [_narrowed(whole)]

    tree, merged = _valid_part(versions, setting, faults)
    found = valid_choice(everything) if tree.held else []
    if 0 < len(tree.clashes) <= _MOST_SEARCHES and faults(TreeMerge(setting, theirs_win=True).merge(versions)):
        # A field that both sides changed, such as a Service's type, takes along the local settings that need it.
        for clash in [*tree.clashes]:
            taken = TreeMerge(setting, tree.held, won=[clash.path]).merge(versions)
            if faults(taken) and (wider := valid_choice(taken)):
                tree.clashes.remove(clash)
                found += [each for each in wider if each not in found]
    tree.clashes += found
    return tree, merged


def _valid_part(versions: ValueVersions, setting: Setting, faults: Faults) -> tuple[TreeMerge, Value]:
    held: set[str] = set()
    while True:
        tree = TreeMerge(setting, held)
        merged = tree.merge(versions)
        if not (found := faults(merged)) or not tree.changes:
            return tree, merged
        searching = len(held) < _MOST_SEARCHES
        held = held | ({_culprit(versions, tree, min(found), faults)} if searching else set(tree.changes))


def _culprit(versions: ValueVersions, tree: TreeMerge, fault: tuple[str, ...], faults: Faults) -> str:
    """The change with which a fault appears, found by halving."""

    def appears(last: int) -> bool:
        return fault in faults(TreeMerge(tree.setting, {*tree.held, *tree.changes[last + 1 :]}).merge(versions))

    return tree.changes[bisect_left(range(len(tree.changes) - 1), True, key=appears)]


def _narrowed(clash: Clash, name: str = "") -> Clash:
    """The same conflict, at the deepest place that holds all that differs."""
    base, theirs, ours = sides = clash.base, clash.theirs, clash.ours
    if isinstance(theirs, dict) and isinstance(ours, dict):
        children = [
            {format_key(key): item for key, item in side.items()} if isinstance(side, dict) else {} for side in sides
        ]
    elif isinstance(theirs, list) and isinstance(ours, list) and (field := list_key(name, theirs, ours)):
        lists = (base if isinstance(base, list) and list_key(name, base) == field else [], theirs, ours)
        children = [{selector(field, key): side[i] for key, i in by_key(field, side).items()} for side in lists]
    else:
        return clash
    differing = [
        k for k in children[1] | children[2] if not same(children[1].get(k, ABSENT), children[2].get(k, ABSENT))
    ]
    if len(differing) == 1 and all(differing[0] in side for side in children[1:]):
        base, theirs, ours = (side.get(differing[0], ABSENT) for side in children)
        inner = replace(clash, path=joined(clash.path, differing[0]), base=base, theirs=theirs, ours=ours)
        return _narrowed(inner, differing[0])
    if isinstance(ours, list) or not clash.path:
        return clash
    fields = tuple(key for key in theirs | ours if format_key(key) in differing)
    return replace(clash, base=only(fields, base), theirs=only(fields, theirs), ours=only(fields, ours), fields=fields)
