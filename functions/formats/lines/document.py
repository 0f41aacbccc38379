"""What the line formats share: a change to the tree becomes rewritten values, dropped lines and new lines."""

import re
from abc import abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from functions.errors import EngineError, ParseError
from functions.formats.changes import ListChange
from functions.formats.document import only_root, repeated_key
from functions.formats.lines.entries import Entry, FlatTree, Keys, Pair, TreeBuilder, flatten
from functions.formats.spliced import SplicedDocument
from functions.formats.splices import Splices
from functions.formats.written import Written, repeated
from functions.limits import LIMITS, too_deep, too_many_nodes
from functions.paths import format_path
from functions.untyped import OWN_VALUE
from functions.values import Place, Value, lookup

_SEPARATOR = re.compile(r"(?P<before>[ \t]*+)(?P<mark>[=:]?)(?P<after>[ \t]*+)")


class LineDocument(SplicedDocument):
    """A format scans its lines and spells keys and values."""

    format_name: ClassVar[str]
    decimals: ClassVar[bool] = True

    @abstractmethod
    def scan(self) -> Iterator[tuple[Entry, bool]]:
        """Every entry in order, and whether it is a header."""

    @abstractmethod
    def keys_once_written(self, keys: Keys) -> Keys:
        """Where a value that is written at this place is found afterwards. Raises if the format has no such key."""

    @abstractmethod
    def spell_key(self, keys: Keys) -> str: ...

    @abstractmethod
    def spell_value(self, keys: Keys, text: str, lead: str) -> str:
        """The value of a new line that begins with `lead`."""

    @abstractmethod
    def rewrite(self, splices: Splices, entry: Entry, text: str) -> None:
        """Give an entry another value."""

    @abstractmethod
    def written_entry(self, entry: Entry) -> Written:
        """What other readers see of an entry beyond its keys and its text."""

    def read(self) -> list[Value]:
        tree = TreeBuilder(decimals=self.decimals)
        self.entries: list[Entry] = []
        self.headers: list[Entry] = []
        for entry, is_header in self.scan():
            if len(entry.keys) + is_header > LIMITS.depth:
                raise ParseError.at(too_deep(), self.body, entry.key_start)
            tree.add(entry.keys, None if is_header else entry.text)
            if tree.nodes > LIMITS.nodes:
                raise ParseError.at(too_many_nodes(), self.body, entry.key_start)
            (self.headers if is_header else self.entries).append(entry)
        self.by_keys = {entry.keys: entry for entry in self.entries}
        self.nodes = tree.nodes
        return [tree.root]

    def written_places(self) -> Iterator[tuple[Place, Written]]:
        uses: defaultdict[Keys, list[Written]] = defaultdict(list)
        for entry in self.entries:
            uses[entry.keys].append(self.written_entry(entry))
        for keys, namesakes in uses.items():
            own_value = [OWN_VALUE] if isinstance(lookup(self.roots[0], keys), dict) else []
            yield (0, *keys, *own_value), repeated(namesakes)

    def refusal(self, keys: Keys, reason: str) -> EngineError:
        return EngineError(f"{format_path(keys)}: {reason}")

    def _wanted(self, roots: list[Value]) -> FlatTree:
        flat = flatten(only_root(roots, self.format_name), self.format_name)
        for keys in [keys for keys in flat.texts if keys not in self.by_keys]:
            text = flat.texts.pop(keys)
            flat.texts[self.keys_once_written(keys)] = text
        return flat

    def sections(self, wanted: FlatTree) -> list[Keys]:
        """The maps that exist even without a value in them."""
        return []

    def as_read_back(self, roots: list[Value]) -> list[Value]:
        wanted = self._wanted(roots)
        pairs = [*(Pair(keys, None) for keys in self.sections(wanted)), *map(Pair._make, wanted.texts.items())]
        return [TreeBuilder(pairs, decimals=self.decimals).root]

    def splice(self, splices: Splices, change: ListChange) -> None:
        wanted = self._wanted(change.value)
        # Every line is given a break while the edits are made, so that the last is no special case.
        unfinished = self.body[-1:] not in "\r\n" or bool(self.entries and self.entries[-1].end == len(self.body))
        lines = Splices(self.body + (splices.eol if unfinished else ""))
        for entry in self.entries:
            text, winner = wanted.texts.get(entry.keys), self.by_keys[entry.keys]
            if text == winner.text:
                continue
            if entry is not winner and entry.keys[:-1] in wanted.maps:
                raise repeated_key(".".join(entry.keys), self.line_at(winner.start))
            if text is None:
                lines.delete(entry.start, lines.next_line(entry.end))
            else:
                self._complete_separator(lines, entry)
                self.rewrite(lines, entry, text)
        body = self.rearranged(lines, wanted, [keys for keys in wanted.texts if keys not in self.by_keys])
        splices.replace_exactly(0, len(self.body), body.removesuffix("\n").removesuffix("\r") if unfinished else body)

    def rearranged(self, lines: Splices, wanted: FlatTree, added: list[Keys]) -> str:
        """The finished text, in which each new key follows the last of its closest siblings."""
        last: dict[Keys, Entry] = {}
        for entry in self.entries if added else ():
            last.update((entry.keys[:length], entry) for length in range(len(entry.keys) + 1))
        following: dict[int, tuple[Entry | None, list[Keys]]] = {}
        for keys in added:
            anchor = next((last[keys[:n]] for n in range(len(keys), -1, -1) if keys[:n] in last), None)
            following.setdefault(anchor.start if anchor else 0, (anchor, []))[1].append(keys)
        for anchor, group in following.values():
            self.insert_after(lines, anchor, "".join(self.new_line(keys, wanted.texts[keys], anchor) for keys in group))
        return lines.result()

    def insert_after(self, lines: Splices, anchor: Entry | None, text: str) -> None:
        """New lines end as the line above them does. With no anchor they go at the end."""
        if anchor is None:
            lines.insert(len(lines.text), text)
        else:
            position = lines.next_line(anchor.end)
            lines.replace_exactly(position, position, text.replace("\n", lines.text[anchor.end : position]))

    def new_line(self, keys: Keys, text: str, neighbour: Entry | None) -> str:
        key = self.spell_key(keys)
        lead = self.body[neighbour.start : neighbour.key_start] if neighbour else ""
        lead += key + self._separator(neighbour, len(key))
        value = self.spell_value(keys, text, lead)
        return (lead if value.partition("\n")[0] else lead.removesuffix(" ")) + value + "\n"

    @cached_property
    def _models(self) -> list[tuple[Entry, re.Match[str]]]:
        """The entries that show how this file separates a key from its value."""
        filled = (e for e in self.entries if e.value_start < e.value_end and self.body[e.value_start] not in "\r\n")
        found = ((e, _SEPARATOR.fullmatch(self.body, e.key_end, e.value_start)) for e in filled)
        return [(entry, separator) for entry, separator in found if separator]

    def _separator(self, neighbour: Entry | None, key_length: int) -> str:
        """The separator for a new line: that of the nearest entry above, padded if the entries line up."""
        if not self._models:
            return " = " if neighbour and self.body.startswith(" =", neighbour.key_end) else "="
        index = max(bisect_left(self._models, neighbour.end if neighbour else 0, key=lambda m: m[0].start) - 1, 0)
        (entry, separator), (above, other) = self._models[index], self._models[max(index - 1, 0)]
        column = entry.value_start - entry.key_start
        before, mark, after = separator.groups()
        if separator[0] == other[0] or mark != other["mark"] or column != above.value_start - above.key_start:
            return separator[0]
        room = column - key_length
        if before == other["before"]:
            return f"{before}{mark} ".ljust(room)
        return f" {mark}{after}".rjust(room) if after or not mark else mark.rjust(room)

    def _complete_separator(self, lines: Splices, entry: Entry) -> None:
        """Before a first value, `key` needs a separator and `key =` needs a space."""
        if entry.value_start < entry.value_end:
            return
        written, usual = self.body[entry.key_end : entry.value_start], self._separator(entry, 0)
        if not written:
            lines.insert(entry.value_start, self._separator(entry, entry.key_end - entry.key_start))
        elif written in (" =", " :") or (written[-1] in "=:" and usual.startswith(written + " ")):
            lines.insert(entry.value_start, " ")

    @cached_property
    def _first_offsets(self) -> dict[Keys, int]:
        ordered = sorted([*self.entries, *self.headers], key=lambda entry: -entry.start)
        return {entry.keys[:n]: entry.key_start for entry in ordered for n in range(1, len(entry.keys) + 1)}

    @cached_property
    def _by_place(self) -> dict[Keys, Entry]:
        return {entry.keys: entry for entry in (*self.headers, *self.entries)}

    def _entry(self, place: Place) -> Entry | None:
        keys = tuple(map(str, place[1:]))
        return self._by_place.get(keys[:-1] if len(keys) > 1 and keys[-1] == OWN_VALUE else keys)

    def offset(self, place: Place) -> int:
        if entry := self._entry(place):
            return entry.key_start
        keys, offsets = tuple(map(str, place[1:])), self._first_offsets
        return next((offsets[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in offsets), 0)

    def comment(self, place: Place) -> str:
        entry = self._entry(place)
        return self.body[entry.value_end : entry.end].strip() if entry else ""

    def comment_mark(self, place: Place) -> str:
        return "#"

    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        entry = self._entry(place)
        if entry is None:
            if comment:
                raise EngineError(f"{format_path(place[1:])}: this map has no line of its own to put a comment on")
            return
        old = self.body[entry.value_end : entry.end]
        gap = old[: len(old) - len(old.lstrip())] if old.strip() else " "
        if comment:
            splices.replace(entry.value_end, entry.end, f"{gap}{self.comment_mark(place)} {comment}")
        elif old.strip():
            splices.delete(entry.value_end, entry.end)
