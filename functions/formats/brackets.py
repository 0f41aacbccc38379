"""Add and remove the items of a comma-separated list between brackets, in the layout that it has."""

import re
from collections.abc import Collection, Mapping, Sequence

from functions.formats.splices import Span, Splices, scan

_FILLER = re.compile(r"(?:\s+|#[^\r\n]*|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_LINE_IS_OVER = re.compile(r"[ \t]*+,?(?:[ \t]++|/\*[^\r\n]*?\*/,?)*+(?:(?:#|//)[^\r\n]*)?[\r\n]")
_SPACES = re.compile(r"[ \t]*")


class Bracketed:
    """`inner` is the span between the brackets, and `items` are the spans of what stands there."""

    def __init__(self, splices: Splices, inner: Span, items: Sequence[Span]) -> None:
        self.splices, self.text, self.inner, self.items = splices, splices.text, inner, items

    def edit(self, removed: Collection[int], inserted: Mapping[int, list[str]]) -> None:
        """`inserted[i]` goes before item i. Further lines of an inserted text are indented like its first."""
        waiting: list[str] = []
        last = max((index for index in range(len(self.items)) if index not in removed), default=-1)
        for index in range(len(self.items) + 1):
            waiting += inserted.get(index, [])
            if index > last:
                continue
            if index in removed:
                self._remove(index)
            elif waiting:
                texts = [self._indented(text, index) + self._separator(index) for text in waiting]
                self.splices.insert(self.items[index][0], "".join(texts))
                waiting = []
        if last < 0:
            self._refill(waiting)
        elif waiting or last < len(self.items) - 1:
            self._rewrite_tail(last, waiting)

    def _comma(self, index: int) -> int | None:
        position = scan(_FILLER, self.text, self.items[index][1]).end()
        return position if self.text[position] == "," else None

    def _owns_lines(self, index: int) -> bool:
        start, end = self.items[index]
        return self.splices.starts_line(start) and _LINE_IS_OVER.match(self.text, end) is not None

    def _margin(self, index: int) -> str:
        start = self.items[index][0]
        return self.text[self.splices.line_start(start) : start] if self.splices.starts_line(start) else ""

    def _indented(self, text: str, index: int) -> str:
        return text.replace("\n", "\n" + self._margin(index))

    def _separator(self, index: int) -> str:
        if self.splices.starts_line(self.items[index][0]):
            return ",\n" + self._margin(index)
        tight = len(self.items) > 1 and self.text[self.items[0][1] : self.items[1][0]] == ","
        return "," if tight else ", "

    def _remove(self, index: int) -> None:
        start, end = self.items[index]
        comma = self._comma(index)
        if self._owns_lines(index):
            end = self.splices.next_line(end)
            self.splices.delete(self.splices.line_start(start), end)
            if comma is not None and comma >= end:
                self.splices.delete(comma, comma + 1)
        else:
            self.splices.delete(start, end if comma is None else scan(_SPACES, self.text, comma + 1).end())

    def _refill(self, texts: list[str]) -> None:
        if texts and self.items:
            joined = self._separator(0).join(self._indented(text, 0) for text in texts)
            self.splices.replace(self.items[0][0], self.items[-1][1], joined)
        elif self.items or not self.text[slice(*self.inner)].strip():
            self.splices.replace(*self.inner, ", ".join(texts))
        else:  # only comments stand between the brackets
            self.splices.insert(self.inner[0], ", ".join(texts))

    def _rewrite_tail(self, last: int, texts: list[str]) -> None:
        """Drop the items after `last`, and put `texts` there."""
        end = self.items[last][1]
        tail = "".join(self._separator(last) + self._indented(text, last) for text in texts)
        if not all(map(self._owns_lines, range(last, len(self.items)))):
            self.splices.replace(end, self.items[-1][1], tail)
            return
        # With one item a line, keep each comment beside its item, and keep a trailing comma if there was one.
        comma, trailing = self._comma(last), self._comma(len(self.items) - 1) is not None
        if texts:
            if comma is None:
                self.splices.insert(end, ",")
            self.splices.insert(self.splices.line_end(end), tail[1:] + ("," if trailing else ""))
        elif comma is not None and not trailing:
            self.splices.delete(comma, comma + 1)
        for index in range(last + 1, len(self.items)):
            self._remove(index)
