"""A three-way merge of lines. It knows nothing of the data, so its result counts only once that is checked."""

from collections.abc import Iterator

from functions.text.diff import line_opcodes
from functions.text.lines import bare_lines, restore_layout

Hunk = tuple[int, int, tuple[str, ...]]  # a span of the base's lines, and what takes its place


def merge_lines(base: str, theirs: str, ours: str, *, both: bool = False) -> str | None:
    """Where both sides changed the same lines, ours stay. With `both`, so do two insertions at one place.

    Returns None if such a clash drops a deletion of theirs: those lines may have moved, and would then appear twice.
    """
    lines = bare_lines(base)
    own = [*_hunks(lines, bare_lines(ours))]
    # Even numbers stand for the gaps between lines, and odd ones for the lines.
    taken = {slot for hunk in own for slot in _slots(hunk)}
    if both:
        taken -= {2 * start for start, end, _ in own if start == end}
    foreign = []
    for hunk in _hunks(lines, bare_lines(theirs)):
        if taken.isdisjoint(_slots(hunk)):
            foreign.append(hunk)
        elif len(hunk[2]) < hunk[1] - hunk[0]:
            return None
    merged: list[str] = []
    position = 0
    for start, end, new in sorted(own + foreign, key=lambda hunk: hunk[:2]):
        merged += [*lines[position:start], *new]
        position = end
    return restore_layout("\n".join(merged + lines[position:]), ours)


def _slots(hunk: Hunk) -> range:
    start, end, _ = hunk
    return range(2 * start, 2 * start + 1) if start == end else range(2 * start + 1, 2 * end)


def _hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    for tag, start, end, new_start, new_end in line_opcodes(old, new):
        if tag == "equal":
            continue
        added = new[new_start:new_end]
        if len(added) == end - start:  # line by line, so that edits to neighbouring lines do not collide
            yield from ((i, i + 1, (line,)) for i, line in enumerate(added, start))
        else:
            yield start, end, tuple(added)
