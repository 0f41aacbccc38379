"""A properties file as Spring Boot reads it: a line `#---` or `!---` starts another document."""

import re
from collections.abc import Hashable, Iterator
from itertools import pairwise

from functions.errors import EngineError, ParseError
from functions.formats.changes import ListChange, plan
from functions.formats.lines.properties import LINE, PropertiesDocument
from functions.formats.spliced import SplicedDocument
from functions.formats.splices import Splices
from functions.formats.tallies import PROPERTIES_TALLIES
from functions.formats.written import Written
from functions.limits import LIMITS, too_many_nodes
from functions.values import Place, Value

_SEPARATOR = re.compile(r"[#!]---[ \t\f]*+(?:\r\n?|\n|\Z)")


class _Section(PropertiesDocument):
    """One document with its separator. Its errors count lines from the top of the file."""

    def __init__(self, text: str, start: int, lines_above: int) -> None:
        self.start, self._lines_above = start, lines_above
        try:
            super().__init__(text)
        except ParseError as error:
            raise ParseError(error.reason, error.line and error.line + lines_above, error.column) from None

    def line_at(self, offset: int) -> int:
        return super().line_at(offset) + self._lines_above


class SpringDocument(SplicedDocument):
    """Most files are one document. Only a file without any key has an empty one."""

    tallies = PROPERTIES_TALLIES

    def read(self) -> list[Value]:
        self._sections: list[_Section] = []
        bom, nodes = self.text.removesuffix(self.body), 0
        for start, end in pairwise([0, *_document_starts(self.body), len(self.body)]):
            section = _Section(bom + self.body[start:end], start, self.line_at(start) - 1 if start else 0)
            self._sections.append(section)
            if (nodes := nodes + section.nodes) > LIMITS.nodes:
                raise ParseError.at(too_many_nodes(), self.body, start)
        return [section.roots[0] for section in self._sections]

    def _rewritten(self, change: ListChange) -> Iterator[tuple[_Section, Value, bool]]:
        """Each document that the result has: the section to write it into, its value, and whether it is new."""
        for index, section in enumerate([*self._sections, None]):
            for value in change.inserted.get(index, []):
                yield _Section("", 0, 0), value, True
            if section and index not in change.removed:
                yield section, change.changed[index].value if index in change.changed else section.roots[0], False

    def splice(self, splices: Splices, change: ListChange) -> None:
        if not change.value:
            raise EngineError("a file in Properties has at least one resource, and this would leave none")
        pieces: list[str] = []
        for section, value, is_new in self._rewritten(change):
            own = Splices(section.body)
            if inner := plan(section.roots[0], value):
                section.splice(own, ListChange([value], {0: inner}))
            text = own.result().replace("\n", splices.eol) if is_new else own.result()
            if pieces:
                pieces[-1] += _before_separator(pieces[-1], text[0] if section.start else "#", splices.eol)
            pieces.append(f"#---{splices.eol}{text}" if pieces and not section.start else text)
        splices.replace_exactly(0, len(self.body), "".join(pieces))

    def edited(self, change: ListChange) -> "SpringDocument":
        splices = Splices(self.body)
        self.splice(splices, change)
        roots = [section.as_read_back([value])[0] for section, value, _ in self._rewritten(change)]
        return self._proved(splices, [root for root in roots if root] or [{}])

    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        self._sections[int(place[0])].splice_comment(splices, place, comment)

    def comment(self, place: Place) -> str:
        return ""

    def offset(self, place: Place) -> int:
        section = self._sections[int(place[0])]
        return section.start + section.offset(place)

    def source(self, place: Place) -> str:
        section = self._sections[int(place[0])]
        return _SEPARATOR.sub("", section.body, count=1) if section.start else section.body

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        for index, section in enumerate(self._sections):
            for place, written in section.written_places():
                yield (index, *place[1:]), written.moved(section.start)

    def ordered_parts(self) -> list[Hashable]:
        return [part for section in self._sections for part in section.ordered_parts()]


def _document_starts(body: str) -> Iterator[int]:
    """A separator does not count below a comment with the same mark, nor if a comment comes before the next key."""
    if "---" not in body:
        return
    has_keys, separator, mark_above = False, None, ""
    for line in LINE.finditer(body):
        mark = line[0].lstrip(" \t\f")[:1]
        if line["key"] is not None:
            if has_keys and separator is not None:
                yield separator
            has_keys, separator, mark_above = True, None, ""
        elif mark not in ("#", "!"):
            mark_above = ""
        elif mark != mark_above and _SEPARATOR.fullmatch(line[0]):
            separator = line.start()
        else:
            separator, mark_above = None, mark


def _before_separator(text: str, mark: str, eol: str) -> str:
    """What must follow a document for the next separator to count: a line break, and after a comment a blank line."""
    ending = "" if text.endswith(("\n", "\r")) else eol
    *_, last, _ = LINE.finditer(f"{eol}{text}{ending}")
    continued = last["key"] is not None and last.end("value") == last.end()
    return ending + eol if continued or last[0].lstrip(" \t\f").startswith(mark) else ending
