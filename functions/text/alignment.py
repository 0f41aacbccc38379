"""Line up two sequences in near-linear time."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import compress, count
from operator import ne

_BLOCK = 2048


def common_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """How many items two sequences share at the start, and how many others at the end."""
    shorter = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), shorter)
    rest = shorter - head
    return head, next(compress(range(rest), map(ne, reversed(old), reversed(new))), rest)


def common_start(old: str, new: str) -> int:
    """How many characters two texts share at the start. Blocks are compared first, at the speed of C."""
    at = 0
    while at < len(old) and old[at : at + _BLOCK] == new[at : at + _BLOCK]:
        at += _BLOCK
    return min(at + common_ends(old[at : at + _BLOCK], new[at : at + _BLOCK])[0], len(old))


def matching_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Positions of equal items, ascending on both sides."""
    head, tail = common_ends(old, new)
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for position in range(head, len(old) - tail):
        waiting[old[position]].append(position)
    middle = [(waiting[new[i]].popleft(), i) for i in range(head, len(new) - tail) if waiting.get(new[i])]
    return [
        *((i, i) for i in range(head)),
        *_longest_ascending(middle),
        *((len(old) - i, len(new) - i) for i in range(tail, 0, -1)),
    ]


def unique_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """As `matching_pairs`, for only the items that occur once on each side. They are the surest anchors for a diff."""
    in_old, in_new = Counter(old), Counter(new)
    positions = {item: position for position, item in enumerate(old) if in_old[item] == in_new[item] == 1}
    return _longest_ascending([(positions[item], i) for i, item in enumerate(new) if item in positions])


def _longest_ascending(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose first members ascend, by patience sorting."""
    tops: list[int] = []
    previous = []
    for index, pair in enumerate(pairs):
        pile = bisect_left(tops, pair[0], key=lambda top: pairs[top][0])
        previous.append(tops[pile - 1] if pile else -1)
        tops[pile : pile + 1] = [index]
    chain = []
    index = tops[-1] if tops else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]
