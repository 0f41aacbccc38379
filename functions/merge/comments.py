"""Bring upstream's changes to comments into a text whose data is already merged."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from functions.errors import EngineError
from functions.formats.comments import LINE_MARKS, comment_text, may_hold_comment
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.resource import Resource
from functions.mutations.keyed import counterparts
from functions.mutations.pairing import pair_configs
from functions.text.lines import bare_lines, restore_layout
from functions.toolchains.table import parse_config
from functions.values import Place, leaves, same


@dataclass(frozen=True)
class _Entry:
    """The places of one upstream value in upstream's text, the merged text and the base (None if it is new)."""

    theirs: tuple[Resource, Place]
    ours: tuple[Resource, Place]
    base: tuple[Resource, Place] | None


def merge_comments(base: Config, theirs: Config, merged: Config) -> Config:
    """A comment that was edited locally stays. One that cannot be written where it belongs is left out."""
    if _commented_lines(base.text) == _commented_lines(theirs.text):
        return merged
    for step in (_ends_of_lines, _whole_lines):
        with suppress(EngineError):
            result = step(base, theirs, merged)
            if same(result.document.roots, merged.document.roots):
                merged = result
    return merged


def _commented_lines(text: str) -> list[str]:
    """A cheap over-estimate of the comments: all lines that could hold one."""
    return [*filter(may_hold_comment, bare_lines(text))]


def _entries(base: Config, theirs: Config, merged: Config) -> Iterator[_Entry]:
    in_base, in_merged = (pair_configs(side, theirs, cautious=True) for side in (base, merged))
    for position, index in sorted(in_merged.items()):
        their, our = theirs.resources[position], merged.resources[index]
        old = base.resources[in_base[position]] if position in in_base else None
        earlier = {c.new_place: c.old_place for c in counterparts(old.data, their.data, equal_too=True)} if old else {}
        for here in counterparts(our.data, their.data, equal_too=True):
            if here.old_place is not None and here.new_place is not None:
                was = earlier.get(here.new_place)
                yield _Entry(
                    (their, here.new_place), (our, here.old_place), (old, was) if old and was is not None else None
                )


def _ends_of_lines(base: Config, theirs: Config, merged: Config) -> Config:
    unit = Unit(merged, {})
    drafts = {resource.place: resource for resource in unit.resources}
    for entry in _entries(base, theirs, merged):
        was, wanted, present = (
            side[0].comment(side[1]) if side else "" for side in (entry.base, entry.theirs, entry.ours)
        )
        if was == present != wanted:
            drafts[entry.ours[0].place].set_comment(entry.ours[1], comment_text(wanted))
    return unit.written()


class _Lines:
    def __init__(self, config: Config) -> None:
        self.lines = bare_lines(config.text)
        # Elsewhere a `!` starts a directive or a tag.
        self._marks = tuple(m for m in LINE_MARKS if m != "!" or config.toolchain.name == "AppConfig/Properties")
        strings = (value for _, value in leaves(config.document.roots) if isinstance(value, str))
        self._data = "\n".join(filter(may_hold_comment, strings))

    def above(self, index: int) -> list[str]:
        """The comment lines above a line, with the blank lines between them and it."""
        start = top = index
        while top and ((text := self.lines[top - 1].strip()).startswith(self._marks) or not text):
            if text and text in self._data and self.lines[top - 1][0] in " \t":
                break  # a line of a block of text, which only looks like a comment
            top -= 1
            start = top if text else start
        return self.lines[start:index]

    def margin(self, index: int) -> int:
        return len(self.lines[index]) - len(self.lines[index].lstrip()) if index < len(self.lines) else 0

    def top(self) -> int:
        return next((i for i, line in enumerate(self.lines) if line.strip() and not line.startswith(self._marks)), 0)

    def end(self) -> int:
        return len(self.lines) - (not self.lines[-1])


def _whole_lines(base: Config, theirs: Config, merged: Config) -> Config:
    """Each run of comment lines belongs to the entry below it, or to the top or the end of the file."""
    old, new, own = _Lines(base), _Lines(theirs), _Lines(merged)
    anchors: dict[int, tuple[int | None, int]] = {new.end(): (old.end(), own.end())}
    for entry in _entries(base, theirs, merged):
        if entry.theirs[1]:
            anchors.setdefault(_index(entry.theirs), (_index(entry.base) if entry.base else None, _index(entry.ours)))
    anchors.setdefault(new.top(), (old.top(), own.top()))
    # If several upstream lines map to one line of the merged text, use the comments above the first.
    by_own_line = {ours: (was, index) for index, (was, ours) in sorted(anchors.items(), reverse=True)}
    lines = [*own.lines]
    for index, (was, theirs_index) in sorted(by_own_line.items(), reverse=True):
        before, wanted, present = [] if was is None else old.above(was), new.above(theirs_index), own.above(index)
        known, kept = {*map(str.strip, before)}, {*map(str.strip, present)}
        shift = own.margin(index) - new.margin(theirs_index)
        if _texts(before) == _texts(wanted) or _texts(present) == _texts(wanted):
            continue
        if _texts(before) == _texts(present):
            lines[index - len(present) : index] = [_shifted(line, shift) for line in wanted]
        else:  # both sides wrote here: ours stay, and upstream's new lines follow
            lines[index:index] = [_shifted(line, shift) for line in wanted if line.strip() not in {"", *known, *kept}]
    return parse_config(merged.toolchain.name, restore_layout("\n".join(lines), merged.text))


def _index(side: tuple[Resource, Place]) -> int:
    resource, place = side
    return resource.document.line((*resource.place, *place)) - 1


def _texts(lines: list[str]) -> list[str]:
    return [text for line in lines if (text := line.strip())]


def _shifted(line: str, shift: int) -> str:
    margin = len(line) - len(line.lstrip(" "))
    return " " * max(margin + shift, 0) + line.lstrip(" ") if line.strip() else line
