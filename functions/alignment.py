"""Line up two sequences in near-linear time."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence


def matching_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Positions of equal items, ascending on both sides."""
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for position in range(head, len(old) - tail):
        waiting[old[position]].append(position)
    middle = [(waiting[new[i]].popleft(), i) for i in range(head, len(new) - tail) if waiting.get(new[i])]
    return [
        *((i, i) for i in range(head)),
        *_longest_ascending(middle),
        *((len(old) - i, len(new) - i) for i in range(tail, 0, -1)),
    ]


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
