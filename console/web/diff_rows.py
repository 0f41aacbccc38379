"""Turns a unified diff into numbered rows, with the changed words marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from units.diffs import unified_diff

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
WORD = re.compile(r"\w+(?:\.\d\w*)*|\s+|.", re.DOTALL)
KINDS = {"+": "added", "-": "removed", " ": "same", "\\": "note"}
# Matching words takes quadratic time, so a longer stretch is marked as a whole.
MAX_MATCHED_WORDS = 100
EXCERPT_ROWS = 300
PAGE_ROWS = 1000

Parts = list[tuple[str, bool]]


@dataclass(slots=True)
class Row:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None
    counterpart: str | None = None
    """The line that this one replaces, or is replaced by."""

    @property
    def parts(self) -> Parts:
        """The text in pieces, each with whether it differs from the counterpart. Worked out only for rows shown."""
        if self.counterpart is None:
            return [(self.text, False)]
        return mark_changes(self.text, self.counterpart)


@dataclass(frozen=True)
class Diff:
    rows: list[Row]
    added: int
    removed: int

    @property
    def excerpt(self) -> list[Row]:
        return self.rows[:EXCERPT_ROWS]


def compare(old: str, new: str) -> Diff:
    return read_diff(unified_diff(old, new, old_name="old", new_name="new"))


def read_diff(unified: str) -> Diff:
    rows = list(_read_rows(unified))
    _pair_replacements(rows)
    return Diff(rows, sum(row.kind == "added" for row in rows), sum(row.kind == "removed" for row in rows))


def mark_changes(text: str, other: str) -> Parts:
    words, others = WORD.findall(text), WORD.findall(other)
    start = _shared_length(words, others)
    tail = _shared_length(words[start:][::-1], others[start:][::-1])
    end = len(words) - tail
    changed = [start <= index < end for index in range(len(words))]
    middle, other_middle = words[start:end], others[start : len(others) - tail]
    if max(len(middle), len(other_middle)) <= MAX_MATCHED_WORDS:
        for at, _, size in SequenceMatcher(None, middle, other_middle, autojunk=False).get_matching_blocks():
            # A lone space or comma in common would only chop one change into pieces.
            if any(word[0].isalnum() for word in middle[at : at + size]):
                changed[start + at : start + at + size] = [False] * size
    if all(flag or word.isspace() for word, flag in zip(words, changed, strict=True)):
        return [(text, False)]
    runs = groupby(zip(words, changed, strict=True), key=lambda pair: pair[1])
    return [("".join(word for word, _ in run), flag) for flag, run in runs]


def _shared_length(left: list[str], right: list[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))


def _read_rows(unified: str) -> Iterator[Row]:
    old = new = -1
    for line in unified.split("\n"):
        if hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            yield Row("hunk", hunk[0])
        elif old >= 0 and (kind := KINDS.get(line[:1])):
            in_old, in_new = kind in {"same", "removed"}, kind in {"same", "added"}
            yield Row(kind, line[1:].removesuffix("\r"), old if in_old else None, new if in_new else None)
            old, new = old + in_old, new + in_new


def _pair_replacements(rows: list[Row]) -> None:
    for is_change, run in groupby(rows, key=lambda row: row.kind not in {"same", "hunk"}):
        if is_change:
            block = list(run)
            removed = (row for row in block if row.kind == "removed")
            added = (row for row in block if row.kind == "added")
            for before, after in zip(removed, added, strict=False):
                before.counterpart, after.counterpart = after.text, before.text
