"""Line diffs in time that grows with the text, not with its square.

A stretch with few edits gets a shortest diff (Myers's algorithm). A longer one is first cut at the lines that occur
once on each side. Input built to defeat both runs out of budget, and the rest is reported as replaced: still a correct
diff, only a longer one.
"""

import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from functions.text.alignment import common_ends, unique_pairs

EDITS_PER_SEARCH = 64
STEPS_PER_LINE = 40
FREE_STEPS = 100_000
NO_FINAL_NEWLINE = "\n\\ No newline at end of file\n"

Match = tuple[int, int, int]  # start in the old lines, start in the new lines, length
Region = tuple[int, int, int, int]  # start and end in the old lines, then in the new


class Opcode(NamedTuple):
    """`old[i1:i2]` became `new[j1:j2]`, as in difflib."""

    tag: Literal["equal", "replace", "delete", "insert"]
    i1: int
    i2: int
    j1: int
    j2: int


def split_lines(text: str) -> list[str]:
    """The lines with their endings. Only a line feed ends one, as for `patch`; `str.splitlines` knows ten more."""
    return io.StringIO(text, newline="\n").readlines()


def line_opcodes(old: Sequence[str], new: Sequence[str]) -> list[Opcode]:
    """Opcodes that cover both sides in order. Equal and unequal ones alternate."""
    opcodes: list[Opcode] = []
    i = j = 0
    for at_i, at_j, length in [*sorted(_Matcher(old, new).run()), (len(old), len(new), 0)]:
        if at_i > i or at_j > j:
            opcodes.append(Opcode("insert" if at_i == i else "delete" if at_j == j else "replace", i, at_i, j, at_j))
        i, j = at_i + length, at_j + length
        if length and opcodes and opcodes[-1].tag == "equal":
            opcodes[-1] = opcodes[-1]._replace(i2=i, j2=j)
        elif length:
            opcodes.append(Opcode("equal", at_i, i, at_j, j))
    return opcodes


def hunks(opcodes: Sequence[Opcode], context: int = 3) -> list[list[Opcode]]:
    """The changes in groups, each with up to `context` equal lines around it."""
    groups: list[list[Opcode]] = [[]]
    for position, op in enumerate(opcodes):
        first, last = position == 0, position == len(opcodes) - 1
        if op.tag != "equal" or (not first and not last and op.i2 - op.i1 <= 2 * context):
            groups[-1].append(op)
            continue
        kept = min(context, op.i2 - op.i1)
        if not first:
            groups[-1].append(op._replace(i2=op.i1 + kept, j2=op.j1 + kept))
        if not last:
            groups.append([op._replace(i1=op.i2 - kept, j1=op.j2 - kept)])
    return [group for group in groups if group]


def unified_diff(old: str, new: str, *, old_name: str = "a", new_name: str = "b", context: int = 3) -> str:
    """A diff that `patch` and `git apply` accept, with line endings as they are. Empty when the texts are equal."""
    if old == new:
        return ""
    before, after = split_lines(old), split_lines(new)
    out = [f"--- {old_name}\n+++ {new_name}\n"]
    for hunk in hunks(line_opcodes(before, after), context):
        out.append(f"@@ -{_span(hunk[0].i1, hunk[-1].i2)} +{_span(hunk[0].j1, hunk[-1].j2)} @@\n")
        for op in hunk:
            out.extend(_marked(" " if op.tag == "equal" else "-", before[op.i1 : op.i2]))
            if op.tag != "equal":
                out.extend(_marked("+", after[op.j1 : op.j2]))
    return "".join(out)


def _span(start: int, end: int) -> str:
    length = end - start
    return str(end) if length == 1 else f"{start + 1 if length else start},{length}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    return (mark + line if line.endswith("\n") else mark + line + NO_FINAL_NEWLINE for line in lines)


class _Matcher:
    """Finds runs of lines that two texts share."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.old, self.new = old, new
        self.steps_left = FREE_STEPS + STEPS_PER_LINE * (len(old) + len(new))
        self.matches: list[Match] = []

    def run(self) -> list[Match]:
        regions = [(0, len(self.old), 0, len(self.new))]
        while regions:
            region = self._trim(regions.pop())
            if not self._worth_searching(region):
                continue
            matches, rest = self._search(region)
            if self._is_open(rest) and (anchors := self._anchors(region)):
                self.matches += [(i, j, 1) for i, j in anchors]
                corners = [(region[0] - 1, region[2] - 1), *anchors, (region[1], region[3])]
                regions += [(i + 1, next_i, j + 1, next_j) for (i, j), (next_i, next_j) in pairwise(corners)]
                continue
            self.matches += matches
            while self._is_open(rest) and self.steps_left > 0:
                matches, rest = self._search(rest)
                self.matches += matches
        return [match for match in self.matches if match[2]]

    @staticmethod
    def _is_open(region: Region) -> bool:
        return region[0] < region[1] and region[2] < region[3]

    def _worth_searching(self, region: Region) -> bool:
        if not self._is_open(region) or self.steps_left <= 0:
            return False
        i1, i2, j1, j2 = region
        return not set(self.old[i1:i2]).isdisjoint(self.new[j1:j2])

    def _trim(self, region: Region) -> Region:
        """Match the common prefix and suffix, and return what is between."""
        i1, i2, j1, j2 = region
        head, tail = common_ends(self.old[i1:i2], self.new[j1:j2])
        self.matches += [(i1, j1, head), (i2 - tail, j2 - tail, tail)]
        return i1 + head, i2 - tail, j1 + head, j2 - tail

    def _search(self, region: Region) -> tuple[list[Match], Region]:
        """The matches on the path that gets furthest with a bounded number of edits, and the region left after it."""
        old, new = self.old, self.new
        i1, i2, j1, j2 = region
        # For each diagonal, the furthest point reached and the matches on the way there.
        front: dict[int, tuple[int, int, tuple[Match, ...]]] = {}
        starts: list[tuple[int, int, tuple[Match, ...]]] = [(i1, j1, ())]
        for _ in range(EDITS_PER_SEARCH + 1):
            front = {}
            for start_i, start_j, path in starts:
                i, j = start_i, start_j
                if i > i2 or j > j2 or (i - j in front and front[i - j][0] >= i):
                    continue
                while i < i2 and j < j2 and old[i] == new[j]:
                    i, j = i + 1, j + 1
                self.steps_left -= 1 + i - start_i
                front[i - j] = (i, j, (*path, (start_i, start_j, i - start_i)) if i > start_i else path)
            if i2 - j2 in front and front[i2 - j2][0] == i2:
                break
            starts = [start for i, j, path in front.values() for start in ((i + 1, j, path), (i, j + 1, path))]
        # Of equally long paths, the one nearest the final diagonal has the least left to do.
        i, j, path = max(front.values(), key=lambda end: (end[0] + end[1], -abs(end[0] - end[1] - (i2 - j2))))
        return list(path), (i, i2, j, j2)

    def _anchors(self, region: Region) -> list[tuple[int, int]]:
        """The longest ordered chain of lines that occur exactly once on each side."""
        i1, i2, j1, j2 = region
        self.steps_left -= i2 - i1 + j2 - j1
        return [(i1 + i, j1 + j) for i, j in unique_pairs(self.old[i1:i2], self.new[j1:j2])]
