"""Replace spans of a text and leave every other character where it was."""

import re
from typing import TypeAlias

from functions.text.lines import line_ending

Span: TypeAlias = tuple[int, int]

_REST_OF_LINE = re.compile(r"[^\r\n]*(\r\n?|\n|)")


class Splices:
    """Collects replacements against one text, or against the part from `start` to `end`."""

    def __init__(self, text: str, start: int = 0, end: int | None = None) -> None:
        self.text, self.start, self.end = text, start, len(text) if end is None else end
        self.eol = line_ending(text)
        self._edits: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        """Line breaks in `new` are written as "\\n" and take the text's own ending."""
        self.replace_exactly(start, end, new.replace("\n", self.eol))

    def replace_exactly(self, start: int, end: int, new: str) -> None:
        self._edits.append((start, end, new))

    def insert(self, position: int, new: str) -> None:
        """Insertions at one position keep the order in which they were made."""
        self.replace(position, position, new)

    def delete(self, start: int, end: int) -> None:
        self.replace_exactly(start, end, "")

    def result(self) -> str:
        pieces = []
        position = self.start
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self.text[position:start], new]
            position = max(position, end)
        pieces.append(self.text[position : self.end])
        return "".join(pieces)

    def line_start(self, position: int) -> int:
        return self.text.rfind(self.eol[-1], 0, position) + 1

    def line_end(self, position: int) -> int:
        """Where the line's break begins."""
        return scan(_REST_OF_LINE, self.text, position).start(1)

    def next_line(self, position: int) -> int:
        return scan(_REST_OF_LINE, self.text, position).end()

    def column(self, position: int) -> int:
        return position - self.line_start(position)

    def starts_line(self, position: int) -> bool:
        while position and self.text[position - 1] in " \t":
            position -= 1
        return not position or self.text[position - 1] in "\r\n"


def scan(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    """Match a pattern that also matches nothing, and so cannot fail."""
    found = pattern.match(text, position)
    assert found is not None
    return found
