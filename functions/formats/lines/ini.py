"""INI files: sections, `=` or `:`, comments with `;` or `#`, and values that go on in indented lines."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise

from functions.errors import ParseError
from functions.formats.lines.document import LineDocument
from functions.formats.lines.entries import Entry, FlatTree, Keys, flatten, split_key
from functions.formats.splices import Span, Splices, scan
from functions.formats.tallies import INI_TALLIES
from functions.formats.written import Written, marks_of
from functions.text.alignment import common_ends
from functions.values import Place

_LINE = re.compile(r"(?P<indent>[^\S\r\n]*+)(?P<content>[^\r\n]*+)(?:\r\n?|\n|\Z)")
_HEADER = re.compile(r"\[[ \t]*+(?P<name>[^\r\n]*?\S)[ \t]*+\](?=[^\S\r\n]*+(?:[;#\r\n]|\Z))")
_KEY = re.compile(r"(?:[^\s=:]++|[^\S\r\n]++(?=[^\s=:;#]))*+")
# As in `@scope:registry=x`, where the colon separates nothing.
_KEY_WITH_COLONS = re.compile(r"[^\s=:]++(?::\w*+)++(?<!:)(?=[ \t]*+=)")
_MARK = re.compile(r"(?:[^\S\r\n]*+[=:](?:[^\S\r\n]++(?!;|#(?!\S)))?)?")
_VALUE = re.compile(r"""(?:'[^'\r\n]*+')?(?:"[^"\r\n]*+"|[^\s"]++|"|[^\S\r\n]++(?=[^\s;#]))*+""")
_QUOTED = re.compile(r""""[^"\r\n]*+"|'[^'\r\n]*+'""")
_OWN_LINE = re.compile(r"\w[\w. -]*+=(?!=)|\[[^\]\r\n]++\][ \t]*+(?![^\r\n])")
# Lines that read another file, refer to another key, or run on into the next line.
_DEPENDS_ON_ORDER = re.compile(r"\A(?:[!%.@]|include)|\$|\\\Z", re.IGNORECASE)
DIRECTIVE = re.compile(r"[!%.@]include(?:dir)?[ \t]")  # a whole line that reads as a key without a value
_BLANK_LINES = re.compile(r"(?:[ \t]*+(?:\r\n?|\n))*+")


class IniDocument(LineDocument):
    tallies = INI_TALLIES
    format_name = "INI"
    decimals = False

    def scan(self) -> Iterator[tuple[Entry, bool]]:
        self._pieces: dict[int, list[Span]] = {}  # the lines of each continued value, by where its entry starts
        section: Keys = ()
        entry: Entry | None = None
        pieces: list[Span] = []
        blanks: list[Span] = []
        for line in _LINE.finditer(self.body):
            start, end = line.span("content")
            if start == end:
                blanks.append((start, end))
            elif _is_comment(line["content"]):
                continue
            elif entry and self._continues(entry, line):
                pieces += [*blanks, scan(_VALUE, self.body, start).span()]
                entry.end, blanks = end, []
            else:
                if entry:
                    yield self._finished(entry, pieces), False
                if self.body[start] == "[":
                    header = self._header(line)
                    section, entry = header.keys, None
                    yield header, True
                else:
                    entry = self._first_line(section, line)
                    pieces, blanks = [(entry.value_start, entry.value_end)], []
        if entry:
            yield self._finished(entry, pieces), False

    def _header(self, line: re.Match[str]) -> Entry:
        start, end = line.span("content")
        found = _HEADER.match(self.body, start)
        if found is None:
            raise ParseError.at("expected a section's name between [ and ], alone on its line", self.body, start)
        closed = found.end()
        return Entry(_section_keys(found["name"]), "", line.start(), start, closed, closed, closed, end)

    def _first_line(self, section: Keys, line: re.Match[str]) -> Entry:
        start, end = line.span("content")
        key = _KEY_WITH_COLONS.match(self.body, start) or scan(_KEY, self.body, start)
        if not key[0]:
            raise ParseError.at("the key is missing before this separator", self.body, start)
        mark = scan(_MARK, self.body, key.end())
        value = scan(_VALUE, self.body, mark.end())
        return Entry((*section, key[0]), value[0], line.start(), *key.span(), *value.span(), end)

    def _continues(self, entry: Entry, line: re.Match[str]) -> bool:
        deeper = len(line["indent"]) > entry.key_start - entry.start
        return deeper and entry.key_end < entry.value_start and not _stands_alone(line["content"], entry.text)

    def _finished(self, entry: Entry, pieces: list[Span]) -> Entry:
        if len(pieces) > 1:
            self._pieces[entry.start] = pieces
            entry.text, entry.value_end = "\n".join(self.body[start:end] for start, end in pieces), pieces[-1][1]
        elif _QUOTED.fullmatch(entry.text):
            entry.text = entry.text[1:-1]
        return entry

    def written_entry(self, entry: Entry) -> Written:
        """To configparser and systemd, quotes and what we take for a comment after a value are part of that value."""
        pieces = self._pieces.get(entry.start, [(entry.value_start, entry.value_end)])
        tails = [scan(_LINE, self.body, end)["content"].rstrip() for _, end in pieces]
        source = self.body[entry.value_start : entry.value_end]
        quoted = len(pieces) == 1 and source != entry.text
        spelling = "no value" if entry.key_end == entry.value_start else source if quoted else ""
        indented = "indented" if entry.start in self._indented_deeper else ""
        return Written(self.body[entry.start : entry.end], indented, marks_of([spelling, *tails]), entry.start)

    @cached_property
    def _indented_deeper(self) -> set[int]:
        """The starts of the entries that configparser takes for more of the value above them."""
        return {
            entry.start
            for above, entry in pairwise(self.entries)
            if above.keys[:-1] == entry.keys[:-1] and entry.key_start - entry.start > above.key_start - above.start
        }

    def ordered_parts(self) -> list[Hashable]:
        """Later sections override earlier ones. Keys count too if a section or key repeats, or a line needs others."""
        repeats = len({header.keys for header in self.headers}) < len(self.headers)
        repeats |= len({(*entry.keys[:-1], entry.keys[-1].lower()) for entry in self.entries}) < len(self.entries)
        dependent = any(_DEPENDS_ON_ORDER.search(self.body[e.key_start : e.value_end]) for e in self.entries)
        parts = sorted(self.headers + (self.entries if repeats or dependent else []), key=lambda part: part.start)
        return [(part.keys, self.body[part.key_start : part.key_end]) for part in parts]

    @cached_property
    def _old_maps(self) -> dict[Keys, bool]:
        return flatten(self.roots[0], self.format_name).maps

    def keys_once_written(self, keys: Keys) -> Keys:
        if keys[:-1] not in self._old_maps:
            # `PHP.date.timezone` means the key `date.timezone` if [PHP] has it, and not a new section.
            for length in range(len(keys) - 1):
                if (dotted := (*keys[:length], ".".join(keys[length:]))) in self.by_keys:
                    return dotted
            return (*self._new_section(keys[:-1]), keys[-1])
        return keys

    def _new_section(self, keys: Keys) -> Keys:
        name = ".".join(keys)
        found = _HEADER.fullmatch(f"[{name}]")
        if found is None or found["name"] != name or "]" in name:
            raise self.refusal(keys, "a section's name cannot be empty, hold ] or a line break, or end in a blank")
        return _section_keys(name)

    def sections(self, wanted: FlatTree) -> list[Keys]:
        kept = [header.keys for header in self.headers if header.keys in wanted.maps]
        return kept + [self._new_section(k) for k, empty in wanted.maps.items() if empty and k not in self._old_maps]

    def spell_key(self, keys: Keys) -> str:
        key = keys[-1]
        fits = _KEY.fullmatch(key) or ((found := _KEY_WITH_COLONS.match(f"{key}=")) and found[0] == key)
        if not fits or key[:1] in "[;# \t":
            raise self.refusal(keys, "a key cannot be empty, hold a separator or a comment, or begin with [")
        return key

    def new_line(self, keys: Keys, text: str, neighbour: Entry | None) -> str:
        if DIRECTIVE.match(keys[-1]) and not text:
            return f"{self.spell_key(keys)}\n"
        return super().new_line(keys, text, neighbour)

    def spell_value(self, keys: Keys, text: str, lead: str) -> str:
        if "\n" not in text:
            return _set_apart(lead, self._one_line(keys, text, ""))
        margin = lead[: len(lead) - len(lead.lstrip())] + "    "
        first, *rest = self._lines_of(keys, text)
        return _set_apart(lead, first) + _indented(rest, margin)

    def _one_line(self, keys: Keys, text: str, quote: str) -> str:
        if not quote and _is_bare(text) and not _QUOTED.fullmatch(text):
            return text
        for mark in f"{quote}\"'":
            if _QUOTED.fullmatch(quoted := f"{mark}{text}{mark}"):
                return quoted
        if _is_bare(text) and not _QUOTED.fullmatch(text):
            return text
        raise self.refusal(
            keys, "INI has no escapes, so it cannot hold a carriage return, or quote both kinds of quote"
        )

    def _lines_of(self, keys: Keys, text: str) -> list[str]:
        first, *rest = lines = text.split("\n")
        if not (rest[-1] and all(map(_is_bare, lines))) or any(
            line.startswith("#") or _stands_alone(line, first) for line in rest
        ):
            reason = "it cannot end in a line break, and no line may read as a comment or a key, or have outer blanks"
            raise self.refusal(keys, f"INI cannot hold this value of several lines: {reason}")
        return lines

    def rewrite(self, splices: Splices, entry: Entry, text: str) -> None:
        pieces = self._pieces.get(entry.start, [(entry.value_start, entry.value_end)])
        old = [self.body[start:end] for start, end in pieces]
        if "\n" in text:
            new = self._lines_of(entry.keys, text)
        else:
            new = [self._one_line(entry.keys, text, old[0][0] if len(old) == 1 and old[0] != entry.text else "")]
        if len(old) > 1 and not old[0] and new[0] and self.body[entry.key_end : entry.value_start] == " =":
            new[0] = f" {new[0]}"
        new[0] = _set_apart(self.body[entry.start : entry.value_start], new[0])
        head, tail = common_ends(old[1:], new[1:])
        in_place = len(old) if [*map(bool, old[1:])] == [*map(bool, new[1:])] else head + 1
        for span, before, after in zip(pieces[:in_place], old, new, strict=False):
            if before != after:
                splices.replace(*span, after)
        if in_place < max(len(old), len(new)):
            margin = self.body[entry.start : entry.key_start] + "    "
            if len(pieces) > 1:
                margin = self.body[splices.line_start(pieces[-1][0]) : pieces[-1][0]]
            start, end = splices.line_end(pieces[head][1]), splices.line_end(pieces[len(old) - tail - 1][1])
            splices.replace(start, end, _indented(new[head + 1 : len(new) - tail], margin))

    def rearranged(self, lines: Splices, wanted: FlatTree, added: list[Keys]) -> str:
        last = {header.keys: header for header in self.headers if header.keys in wanted.maps}
        groups: dict[Keys, list[Keys]] = {keys: [] for keys in self.sections(wanted) if keys not in last}
        last |= {entry.keys[:-1]: entry for entry in self.entries if entry.keys[:-1] in wanted.maps}
        for keys in added:
            groups.setdefault(keys[:-1], []).append(keys)
        blocks = []
        for section, group in groups.items():
            anchor = last.get(section)
            neighbour = self._neighbour(anchor) if section or anchor else None
            text = "".join(self.new_line(keys, wanted.texts[keys], neighbour) for keys in group)
            if anchor:
                self.insert_after(lines, anchor, text)
            elif section:
                blocks.append(f"[{'.'.join(section)}]\n{text}")
            elif self.headers:
                lines.insert(self._above_comments(lines, self.headers[0].start), text + self._gap)
            else:
                self.insert_after(lines, None, text)
        self._drop_sections(lines, wanted)
        body = lines.result()
        if blocks and body[len(body.rstrip()) :].count(lines.eol[-1]) == 1 and body.strip():
            blocks.insert(0, "")
        return body + self._gap.join(blocks).replace("\n", lines.eol)

    def _neighbour(self, anchor: Entry | None) -> Entry | None:
        """The entry whose layout a new line copies."""
        if anchor is None:
            return self.entries[-1] if self.entries else None
        index = bisect_left(self.entries, anchor.end, key=lambda entry: entry.start)
        return self.entries[max(index - 1, 0)] if self.entries else None

    @cached_property
    def _gap(self) -> str:
        """A blank line between sections, unless the file's sections stand close."""
        if len(self.headers) < 2:
            return "\n"
        lines = _LINE.finditer(self.body, self.headers[-2].start, self.headers[-1].start)
        return "\n" if any(line[0] and not line["content"] for line in lines) else ""

    def _above_comments(self, lines: Splices, position: int) -> int:
        """Where the comments begin that lead into the first section."""
        blanks = [line.end() for line in _LINE.finditer(lines.text, 0, position) if line[0] and not line["content"]]
        return blanks[-1] if blanks else 0

    def _drop_sections(self, lines: Splices, wanted: FlatTree) -> None:
        """A section goes from its header to its last key, with the blank lines that set it apart."""
        runs: list[Span] = []
        text = lines.text
        for header, following in pairwise([*self.headers, None]):
            if header is None or header.keys in wanted.maps:
                continue
            index = bisect_left(self.entries, following.start if following else len(text), key=lambda e: e.start)
            end = lines.next_line(max(header.end, self.entries[index - 1].end if index else 0))
            joined = runs and scan(_BLANK_LINES, text, runs[-1][1]).end() == header.start
            runs.append((runs.pop()[0] if joined else header.start, end))
        for start, end in runs:
            above = start
            while above and text[above - 1].isspace():
                above -= 1
            above = lines.next_line(above) if above else 0
            if (below := scan(_BLANK_LINES, text, end).end()) == len(text):
                lines.delete(above, end)
            else:
                lines.delete(start, below if above < start or not start else end)

    @cached_property
    def _usual_mark(self) -> str:
        return next((line["content"][0] for line in _LINE.finditer(self.body) if _is_comment(line["content"])), "#")

    def comment_mark(self, place: Place) -> str:
        return self.comment(place)[:1] or self._usual_mark


def _is_comment(content: str) -> bool:
    return content.startswith((";", "#"))


def _section_keys(name: str) -> Keys:
    """The dots in Git's `[remote "a.b"]` are part of a name."""
    return (name,) if '"' in name else split_key(name)


def _stands_alone(line: str, first_line: str) -> bool:
    """Below `a = 1`, an indented `b = 2` is a key that is out of line, and not more of the value."""
    return bool(first_line) and "=" not in first_line and _OWN_LINE.match(line) is not None


def _is_bare(text: str) -> bool:
    opens_comment = text.startswith(";") or text.split()[:1] == ["#"]
    return not opens_comment and text == text.strip() and _VALUE.fullmatch(text) is not None


def _set_apart(lead: str, value: str) -> str:
    """`k:a=b` would read as the key `k:a`."""
    return f" {value}" if lead.endswith(":") and _KEY_WITH_COLONS.match(f"k:{value}") else value


def _indented(lines: list[str], margin: str) -> str:
    return "".join(f"\n{margin}{line}" if line else "\n" for line in lines)
