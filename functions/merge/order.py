"""The order of keys and sections, in a file that some reader takes differently in another order."""

from collections import Counter
from collections.abc import Collection, Hashable

from functions.merge.clashes import BOTH_REORDERED, Clash
from functions.model.config import Config
from functions.mutations.keyed import ABSENT


def lost_order(base: Config, theirs: Config, ours: Config, merged: Config) -> Clash | None:
    """The stretch that the merged text has in another order than upstream, unless only the clone moved it."""
    was, new, own, now = map(order, (base, theirs, ours, merged))
    if not _apart(new, now) or not merged.resources or (_apart(was, own) and not _apart(was, new)):
        return None
    wanted, present = among(new, now), among(now, new)
    moved = [index for index, name in enumerate(wanted) if name != present[index]]
    stretch = slice(moved[0], moved[-1] + 1)
    return Clash(BOTH_REORDERED, "", ABSENT, wanted[stretch], present[stretch])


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
