"""The three-way merge of a sequence that has no keys: the lines of a text, or the items of a list."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count

from functions.text.alignment import matching_pairs
from functions.text.diff import line_opcodes

Label = Callable[[str], str | None]  # what an item sets, such as a flag's name; None if that cannot be told


_FIRST_WORD = re.compile(r"\s*(?:- )?[\"']?\w[^\s=:]*")
_BARE_FLAG = re.compile(r"--[\w.-]+|-[\w.-]{3,}")  # not `-c`, which a shell also takes as `-ec`


class Style(Enum):
    LINES = auto()  # a line depends on its neighbours
    ARGUMENTS = auto()  # an item depends on the flag before it
    ITEMS = auto()  # each item stands alone


@dataclass(frozen=True)
class Side:
    items: Sequence[str]
    edited: Collection[int] = ()  # base positions of items that it changed inside, which the other must not remove


@dataclass(frozen=True)
class _Edit:
    """`new` takes the place of one base item, or goes before `start` if `end` is the same."""

    start: int
    end: int
    new: tuple[str, ...]
    within: tuple[str, ...]  # the start of a longer replacement, since being replaced is not the same as being removed
    group: int = field(compare=False)  # edits that make sense only together
    gaps: tuple[int, ...] = field(default=(), compare=False)  # where the other side cannot insert


@dataclass
class MergedSequence:
    items: list[str]
    clashed: bool
    agreed: list[str] = field(default_factory=list)  # what both sides wrote


def merge_sequences(
    base: Sequence[str], theirs: Side, ours: Side, style: Style, label: Label, *, theirs_win: bool
) -> MergedSequence:
    """Apply both sides' edits. Of edits that clash, only the winner's are applied."""
    sides, groups = (theirs, ours), count()
    edits = [[*_edits(base, side.items, style, label, groups)] for side in sides]
    agreed = set(edits[0]) & set(edits[1])
    if style is not Style.LINES:  # an item that both added is there once, wherever each put it
        known = set(base)
        added = {edit.new for edit in edits[1] if edit.start == edit.end and known.isdisjoint(edit.new)}
        edits[0] = [edit for edit in edits[0] if edit in agreed or edit.start != edit.end or edit.new not in added]
    own = [[edit for edit in side if edit not in agreed] for side in edits]
    moved = [_moved(base, side.items, its) for side, its in zip(sides, edits, strict=True)]
    clashing = _overlapping(own, style) | {
        edit.group
        for side in (0, 1)
        for edit in own[side]
        if edit.start < edit.end and edit.start in sides[1 - side].edited and edit.start not in moved[side]
    }
    if style is Style.ARGUMENTS:
        clashing |= _parted(base, own)
    winner, loser = (0, 1) if theirs_win else (1, 0)

    def applied() -> list[str]:
        held = {id(edit) for edit in own[loser] if edit.group in clashing}
        return _applied(base, [edit for edit in (*edits[0], *own[1]) if id(edit) not in held])

    if doubled := _doubled(applied(), sides, label):
        clashing |= {edit.group for side in own for edit in side if not doubled.isdisjoint(map(label, edit.new))}
    items = applied()
    # A move is a removal and an insertion. If that lost or doubled the item, or the other side touched it, all clashes.
    everywhere = Counter(items) + Counter(theirs.items) + Counter(ours.items)
    if any(everywhere[base[index]] != 3 for index in moved[0] | moved[1]):
        return MergedSequence([*sides[winner].items], True)
    return MergedSequence(items, bool(clashing), [item for edit in agreed for item in edit.new])


def _edits(
    base: Sequence[str], new: Sequence[str], style: Style, label: Label, groups: Iterator[int]
) -> Iterator[_Edit]:
    def kin(item: str) -> str | None:
        start = _FIRST_WORD.match(item) if style is Style.LINES else None
        return label(item) or (start[0] if start else None)

    for tag, i1, i2, j1, j2 in line_opcodes(base, new):
        if tag == "equal":
            continue
        # Within a changed stretch, items that set one thing, or lines that start alike, are versions of each other.
        labels = [kin(base[i]) or i for i in range(i1, i2)], [kin(new[j]) or ~j for j in range(j1, j2)]
        i, j = i1, j1
        for was, now in [*matching_pairs(*labels), (i2 - i1, j2 - j1)]:
            yield from _stretch(base, range(i, i1 + was), tuple(new[j : j1 + now]), style, groups)
            i, j = i1 + was + 1, j1 + now + 1
            if i <= i2:
                yield _Edit(i - 1, i, (new[j - 1],), (), next(groups))


def _stretch(
    base: Sequence[str], span: range, new: tuple[str, ...], style: Style, groups: Iterator[int]
) -> Iterator[_Edit]:
    """One replacement in its smallest steps, so that what both sides did alike is seen as agreed."""
    group = next(groups)
    if not span:
        parts = [(item,) for item in new] if style is Style.ITEMS else [new] if new else []
        yield from (_Edit(span.start, span.start, part, (), next(groups)) for part in parts)
    for offset, index in enumerate(span):
        alone = not new and (style is Style.ITEMS or (style is Style.ARGUMENTS and base[index].startswith("-")))
        group = next(groups) if alone else group
        gaps = [index] if offset and not alone and style is not Style.ITEMS else []
        if style is Style.LINES and offset and len(new) < len(span):
            gaps.append(index + 1)  # a line added at the end of a removed block would join the block above
        part = new[offset : offset + 1] if len(new) == len(span) else () if offset else new
        yield _Edit(index, index + 1, part, () if len(new) == len(span) else new[:1], group, tuple(gaps))


def _moved(base: Sequence[str], new: Sequence[str], edits: list[_Edit]) -> set[int]:
    before, after = Counter(base), Counter(new)
    removed = (edit.start for edit in edits if edit.start < edit.end)
    return {index for index in removed if before[base[index]] == after[base[index]] == 1 and base[index].strip()}


def _overlapping(own: list[list[_Edit]], style: Style) -> set[int]:
    """The groups of edits that touch an item or a gap which the other side touches too."""
    clashing = set()
    for side in (0, 1):
        replaced = {edit.start: edit for edit in own[side] if edit.start < edit.end}
        inserted = {edit.start: edit for edit in own[side] if edit.start == edit.end}
        closed = {gap: edit for edit in own[side] for gap in edit.gaps}
        for edit in own[1 - side]:
            rival = (replaced if edit.start < edit.end else closed).get(edit.start)
            if edit.start == edit.end and (other := inserted.get(edit.start)):
                flags = style is Style.ARGUMENTS and edit.new[0].startswith("-") and other.new[0].startswith("-")
                rival = rival if flags or style is Style.ITEMS else other
            if rival:
                clashing |= {edit.group, rival.group}
    return clashing


def _parted(base: Sequence[str], own: list[list[_Edit]]) -> set[int]:
    """The groups in which one side replaces a flag and the other its value, which would then set something else."""
    replaced = [{edit.start: edit for edit in side if edit.start < edit.end} for side in own]
    return {
        edit.group
        for side in (0, 1)
        for index, flag in replaced[side].items()
        if _BARE_FLAG.fullmatch(base[index]) and flag.new != (base[index],)
        if (value := replaced[1 - side].get(index + 1)) and not base[index + 1].startswith("-")
        for edit in (flag, value)
    }


def _doubled(items: list[str], sides: tuple[Side, Side], label: Label) -> set[str]:
    """What the merged items set more often than either side does."""
    most = Counter(map(label, sides[0].items)) | Counter(map(label, sides[1].items))
    return {name for name in Counter(map(label, items)) - most if name}


def _applied(base: Sequence[str], edits: list[_Edit]) -> list[str]:
    inserted: defaultdict[int, list[str]] = defaultdict(list)
    replaced = {edit.start: edit.new for edit in edits if edit.start < edit.end}
    for edit in edits:
        if edit.start == edit.end:
            inserted[edit.start] += edit.new
    return [item for i in range(len(base) + 1) for item in (*inserted.get(i, ()), *replaced.get(i, base[i : i + 1]))]
