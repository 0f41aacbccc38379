"""Add and remove statements that own their lines, and keep the blank lines between them tidy."""

import re
from collections import defaultdict
from typing import NamedTuple

from functions.formats.splices import Span, Splices, scan

VERBATIM_BREAK = "\0"  # a line break inside a value, after which nothing may be indented

_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*+")
_CLOSING = re.compile(r"[ \t]*(?:\}|\Z|\r?\n)")
_MARGIN = re.compile(r"[ \t]*")
# Lines that start with "#!" or "#:schema" apply to the whole file, so they do not belong to the next statement.
_COMMENT_LINE = re.compile(r"[ \t]*(?:#(?![!:])|//)")


class Paragraph(NamedTuple):
    """Whole lines, each with its break. A spaced paragraph is set off by a blank line."""

    text: str
    spaced: bool = False
    block: bool = False  # it has a header, so plain lines that are added at its place must come first


class Statements(Splices):
    """Splices in a text whose last line always has a break. A statement is known by the span of its lines."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._unterminated = bool(text) and not text.endswith("\n")
        if self._unterminated:
            self.text += self.eol
            self.end = len(self.text)
        self._removed: set[Span] = set()
        self._above: dict[Span, tuple[list[str], bool]] = {}
        self._before: defaultdict[Span, list[Paragraph]] = defaultdict(list)
        self._after: defaultdict[Span, list[Paragraph]] = defaultdict(list)

    def lines(self, start: int, end: int) -> Span:
        return self.line_start(start) if self.starts_line(start) else start, self.next_line(end)

    def margin(self, position: int) -> str:
        return scan(_MARGIN, self.text, self.line_start(position))[0]

    def remove(self, statement: Span) -> None:
        self._removed.add(statement)

    def is_removed(self, statement: Span) -> bool:
        return statement in self._removed

    def add_before(self, statement: Span, paragraph: Paragraph) -> None:
        """It goes above the comments that introduce the statement."""
        self._before[statement].append(paragraph)

    def add_above(self, statement: Span, line: str, spaced: bool) -> None:
        """Add to one paragraph that comes before all else that is added before a statement."""
        self._above.setdefault(statement, ([], spaced))[0].append(line)

    def add_after(self, statement: Span, paragraph: Paragraph, below: int = 0) -> None:
        """`below` is the end of comments that trail the statement and stay with it."""
        if below > statement[1] and statement not in self._removed:
            statement = (below, below)
        self._after[statement].append(paragraph)

    def add_last(self, paragraph: Paragraph) -> None:
        self.add_after((self.end, self.end), paragraph)

    def above_comments(self, position: int) -> int:
        while position and _COMMENT_LINE.match(self.text, above := self.line_start(position - 1)):
            position = above
        return position

    def above_blanks(self, position: int) -> int:
        while position and self.text[(above := self.line_start(position - 1)) : position].isspace():
            position = above
        return position

    def result(self) -> str:
        gaps: list[Span] = []
        for span, (lines, spaced) in self._above.items():
            self._before[span].insert(0, Paragraph("".join(lines), spaced))
        for span in sorted({*self._removed, *self._before, *self._after}, key=_inner_first):
            before, after = self._before[span], sorted(self._after[span], key=lambda paragraph: paragraph.block)
            if span not in self._removed:
                self._surround(span, before, after)
            elif before or after:
                self.replace(*span, joined([*before, *after]))
            elif gaps and scan(_BLANK_LINES, self.text, gaps[-1][1]).end() >= span[0]:
                gaps[-1] = (gaps[-1][0], span[1])
            else:
                gaps.append(span)
        for gap in gaps:
            self.delete(*self._with_spare_blanks(*gap))
        text = super().result().replace(VERBATIM_BREAK, self.eol)
        return text.removesuffix("\n").removesuffix("\r") if self._unterminated else text

    def _surround(self, span: Span, before: list[Paragraph], after: list[Paragraph]) -> None:
        if before:
            self.insert(self.above_comments(span[0]), joined(before) + "\n" * before[-1].spaced)
        if after:
            crowded = after[0].spaced and span[1] > 0 and self.above_blanks(span[1]) == span[1]
            self.insert(span[1], "\n" * crowded + joined(after))

    def _with_spare_blanks(self, start: int, end: int) -> Span:
        above = self.above_blanks(start)
        if above < start and _CLOSING.match(self.text, end):
            return above, end
        if not start or self.text.endswith(("{\n", "{\r\n"), 0, start):
            return start, scan(_BLANK_LINES, self.text, end).end()
        return start, end


def joined(paragraphs: list[Paragraph]) -> str:
    return "".join("\n" * (spaced and index > 0) + text for index, (text, spaced, _) in enumerate(paragraphs))


def _inner_first(span: Span) -> tuple[int, bool, int]:
    """Sort key. If two statements end at one position, the inner one and its additions come first."""
    return span[1], span[0] == span[1], -span[0]
