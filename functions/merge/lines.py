"""A three-way merge of lines. It knows nothing of the data, so its result counts only once that is checked."""

from collections.abc import Iterator

from functions.text.alignment import matching_pairs, unique_pairs
from functions.text.encoding import restore_layout, split_lines

Hunk = tuple[int, int, tuple[str, ...]]  # a span of the base's lines, and what takes its place


def merge_lines(base: str, theirs: str, ours: str) -> str | None:
    """Where both sides changed the same lines, ours stay. None if that could leave half of a move behind."""
    lines = split_lines(base)
    own = [*_hunks(lines, split_lines(ours))]
    # Even numbers stand for the gaps between lines, and odd ones for the lines.
    taken = {slot for hunk in own for slot in _slots(hunk)}
    foreign = []
    for hunk in _hunks(lines, split_lines(theirs)):
        if taken.isdisjoint(_slots(hunk)):
            foreign.append(hunk)
        elif len(hunk[2]) < hunk[1] - hunk[0]:
            return None
    merged: list[str] = []
    position = 0
    for start, end, new in sorted(own + foreign):
        merged += [*lines[position:start], *new]
        position = end
    return restore_layout("\n".join(merged + lines[position:]), ours)


def _slots(hunk: Hunk) -> range:
    start, end, _ = hunk
    return range(2 * start, 2 * start + 1) if start == end else range(2 * start + 1, 2 * end)


def _hunks(old: list[str], new: list[str], old_start: int = 0, depth: int = 3) -> Iterator[Hunk]:
    # Lines that stand once on each side are surer anchors than `containers:`, so they are tried first.
    anchors = (unique_pairs(old, new) if depth else []) or matching_pairs(old, new)
    was = now = 0
    for next_was, next_now in [*anchors, (len(old), len(new))]:
        gone, come = old[was:next_was], new[now:next_now]
        if gone and come and depth and not set(gone).isdisjoint(come):
            yield from _hunks(gone, come, old_start + was, depth - 1)
        elif len(gone) == len(come):  # line by line, so that edits to neighbouring lines do not collide
            yield from ((old_start + i, old_start + i + 1, (line,)) for i, line in enumerate(come, was))
        else:
            yield old_start + was, old_start + next_was, tuple(come)
        was, now = next_was + 1, next_now + 1
