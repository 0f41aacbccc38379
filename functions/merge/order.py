"""The order of keys, sections and documents, in a file that some reader takes differently in another order."""

from collections import Counter
from collections.abc import Collection, Hashable
from contextlib import suppress

from functions.errors import EngineError
from functions.merge.clashes import BOTH_REORDERED, Clash
from functions.merge.spelling import respell
from functions.model.config import Config
from functions.model.draft import Unit
from functions.mutations.keyed import ABSENT
from functions.mutations.pairing import pair_configs
from functions.text.alignment import matching_pairs
from functions.text.lines import bare_lines


def lost_order(base: Config, theirs: Config, ours: Config, merged: Config) -> Clash | None:
    """The stretch that the merged text has in another order than upstream, unless only the clone moved it."""
    was, new, own, now = map(order, (base, theirs, ours, merged))
    if not _apart(new, now) or not merged.resources or (_apart(was, own) and not _apart(was, new)):
        return None
    wanted, present = among(new, now), among(now, new)
    moved = [index for index, name in enumerate(wanted) if name != present[index]]
    stretch = slice(moved[0], moved[-1] + 1)
    return Clash(BOTH_REORDERED, "", ABSENT, wanted[stretch], present[stretch])


def in_upstream_order(theirs: Config, merged: Config) -> Config:
    """Move resources as upstream did. Local ones keep their positions, and nothing moves if that would alter a line."""
    pairs = pair_configs(theirs, merged, cautious=True)
    following = iter(sorted(pairs, key=pairs.__getitem__))
    wanted = [next(following) if now in pairs else now for now in range(len(merged.resources))]
    staying = {now for now, _ in matching_pairs(range(len(wanted)), wanted)}
    unit = Unit(merged, {})
    drafts, previous = [*unit.resources], None
    with suppress(EngineError):
        for now in wanted:
            if now in staying:
                previous = drafts[now]
            else:
                beside = {"after": previous} if previous else {"before": drafts[min(staying)]}
                unit.add(merged.resources[now].portable(), **beside)
                unit.remove(drafts[now])
        result = respell(unit.written(), merged.resources)
        if sorted(filter(None, bare_lines(result.text))) == sorted(filter(None, bare_lines(merged.text))):
            return result
    return merged


def order(config: Config) -> list[str]:
    """The parts that stand once in the text, by name."""
    parts = (part for part in config.document.ordered_parts() if isinstance(part, tuple))
    return [name for name, times in Counter(map(_name, parts)).items() if times == 1]


def among(names: list[str], others: Collection[str]) -> list[str]:
    return [*filter({*others}.__contains__, names)]


def _apart(a: list[str], b: list[str]) -> bool:
    return among(a, b) != among(b, a)


def _name(part: tuple[Hashable, ...]) -> str:
    return _name(part[0]) if isinstance(part[0], tuple) else ".".join(map(str, part))
