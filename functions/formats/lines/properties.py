"""Java properties files."""

import re
from collections.abc import Hashable, Iterator
from functools import cached_property

from functions.errors import EngineError, ParseError
from functions.formats.lines.document import LineDocument
from functions.formats.lines.entries import Entry, Keys, split_key
from functions.formats.spelling import Hunk, hunks, respell, unicode_escape
from functions.formats.splices import Splices
from functions.formats.tallies import PROPERTIES_TALLIES
from functions.formats.written import Written
from functions.text.alignment import common_ends
from functions.values import Place

_JOIN = r"\\(?:\r\n?|\n|\Z)[ \t\f]*+"  # continues a line
_BLANKS = rf"(?:[ \t\f]|{_JOIN})"
LINE = re.compile(
    rf"{_BLANKS}*+(?:[#!][^\r\n]*+|(?=[^\r\n])(?P<key>(?:[^\\=: \t\f\r\n]++|{_JOIN}|\\.)*+)"
    rf"(?:{_BLANKS}*+[=:])?[ \t\f]*+"
    rf"(?P<value>(?:[^\\\r\n]++|{_JOIN}|\\.)*+))?(?:\r\n?|\n|\Z)"
)
_ESCAPE = rf"(?P<join>{_JOIN})|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u[0-9a-fA-F]{{4}}|\\."
_ESCAPES, _SPELLINGS = re.compile(_ESCAPE), re.compile(f"{_ESCAPE}|.")
_NON_ASCII_ESCAPE = re.compile(r"\\u(?!00[0-7])([0-9a-fA-F]{4})")
_AGREED_ESCAPE = re.compile(rf"{_JOIN}|\\([ =:#!])|(\\.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_WRITTEN = {"\\": "\\\\"} | {character: f"\\{letter}" for letter, character in _CONTROLS.items()}


class PropertiesDocument(LineDocument):
    tallies = PROPERTIES_TALLIES
    format_name = "Properties"

    def scan(self) -> Iterator[tuple[Entry, bool]]:
        for line in LINE.finditer(self.body):
            if line["key"] is not None:
                key, value = line.span("key"), line.span("value")
                keys = split_key(self._decode(*key))
                yield Entry(keys, self._decode(*value), line.start(), *key, *value, value[1]), False

    def written_entry(self, entry: Entry) -> Written:
        """Java reads `é` by the encoding that it assumes but `\\u00e9` always alike, and some split at a bare comma."""
        key, value = self.body[entry.key_start : entry.key_end], self.body[entry.value_start : entry.value_end]
        spelled = [_AGREED_ESCAPE.sub(r"\1\2", source) for source in (key, value)]
        plain = spelled == [".".join(entry.keys), entry.text]
        return Written(self.body[entry.key_start : entry.end], "", "" if plain else repr(spelled), entry.key_start)

    def ordered_parts(self) -> list[Hashable]:
        """Apache Commons reads another file at the place of `include`."""
        includes = any(entry.keys in (("include",), ("includeoptional",)) for entry in self.entries)
        return [entry.keys for entry in self.entries] if includes else []

    def _decode(self, start: int, end: int) -> str:
        def character(escape: re.Match[str]) -> str:
            if escape["join"]:
                return ""
            if escape[0][1] != "u":
                return _CONTROLS.get(escape[0][1], escape[0][1])
            try:
                if decoded := bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be"):
                    return decoded
                reason = "\\u needs four hex digits; write a backslash as \\\\"
            except ValueError:
                reason = "half of a surrogate pair is not valid Unicode"
            raise ParseError.at(reason, self.body, start + escape.start())

        written = self.body[start:end]
        return _ESCAPES.sub(character, written) if "\\" in written else written

    @cached_property
    def _escape_habit(self) -> tuple[bool, bool]:
        """Whether to write `\\uXXXX`, which every Java reads, and whether in capitals."""
        digits = "".join(_NON_ASCII_ESCAPE.findall(self.body))
        if not digits:
            return self.text.isascii(), False
        return all(self.body[entry.start : entry.end].isascii() for entry in self.entries), digits.isupper()

    def _escape(self, character: str) -> str:
        if character in _WRITTEN:
            return _WRITTEN[character]
        if " " <= character <= "~":
            return character
        escaping, upper = self._escape_habit
        return unicode_escape(character, upper=upper) if escaping or not character.isprintable() else character

    def keys_once_written(self, keys: Keys) -> Keys:
        return split_key(".".join(keys))

    def spell_key(self, keys: Keys) -> str:
        if keys == ("",):
            raise EngineError("a new key must not be empty")
        key = "".join(f"\\{c}" if c in " =:" else self._escape(c) for c in ".".join(keys))
        return f"\\{key}" if key[0] in "#!" else key

    def spell_value(self, keys: Keys, text: str, lead: str) -> str:
        return _joined([*map(self._escape, text)], {}, lead[len(lead.rstrip()) - 1 :].strip() in ("=", ":"))

    def rewrite(self, splices: Splices, entry: Entry, text: str) -> None:
        spellings: list[str] = []
        joins: dict[int, str] = {}  # by the index of the character that follows
        for found in _SPELLINGS.finditer(self.body, entry.value_start, entry.value_end):
            if found["join"]:
                joins[len(spellings)] = joins.get(len(spellings), "") + found[0]
            else:
                spellings.append(found[0])
        changes = hunks(entry.text, text)
        if joins and not _repeat_themselves(entry.text, changes):
            changes = [_one_hunk(entry.text, text)]
        marked = self.body[entry.key_end : entry.value_start].strip() in ("=", ":")
        written = _joined(respell(entry.text, spellings, changes, self._escape), _moved(joins, changes), marked)
        splices.replace_exactly(entry.value_start, entry.value_end, written)

    def insert_after(self, lines: Splices, anchor: Entry | None, text: str) -> None:
        # A backslash at the very end of the file would draw the new line into the value above.
        last = lines.text[anchor.start : anchor.end] if anchor else ""
        dangling = (len(last) - len(last.rstrip("\\"))) % 2
        super().insert_after(lines, anchor, "\n" * dangling + text)

    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        if comment:
            raise EngineError("Properties has no end-of-line comments: the text would become part of the value")


def _one_hunk(old: str, new: str) -> Hunk:
    head, tail = common_ends(old, new)
    return Hunk(head, len(old) - tail, new[head : len(new) - tail])


def _repeat_themselves(old: str, changes: list[Hunk]) -> bool:
    """Whether these look like one replacement made in several places, and not like a new value."""
    kinds = set()
    for start, end, text in changes:
        core = _one_hunk(old[start:end], text)
        kinds.add((old[start + core.start : start + core.end], core.text))
    return 2 * len(kinds) <= len(changes)


def _moved(joins: dict[int, str], changes: list[Hunk]) -> dict[int, str]:
    """Where the line continuations stand in the new value. A change that runs across one replaces the value whole."""
    moved, shift, waiting = {}, 0, changes[::-1]
    for index, join in joins.items():
        while waiting and waiting[-1].start < index:
            start, end, text = waiting.pop()
            if end > index:
                return {}
            shift += len(text) - (end - start)
        moved[index + shift] = join
    return moved if max(moved, default=0) or changes[0].start or not changes[0].end else {}


def _joined(spellings: list[str], joins: dict[int, str], marked: bool) -> str:
    """Escape what a reader would skip at the start of a line. `marked` says that `=` or `:` precedes the value."""
    for index in {0, *joins}:
        if index < len(spellings):
            skipped = " \t\f" if marked or index else " \t\f=:"
            spellings[index] = joins.get(index, "") + "\\" * (spellings[index] in skipped) + spellings[index]
    return "".join(spellings)
