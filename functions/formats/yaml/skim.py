"""Find documents and entries by indentation alone, in YAML that is known to be valid.

Only a quoted scalar or a flow collection that spans lines can put text at a column where it means something else, and
only an alias can share a value. So in a text that has none of these, and whose keys are all bare words, the lines at a
collection's column are exactly its entries. Whatever is in doubt gives None, and is left to the reader.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from functions.formats.splices import scan
from functions.formats.yaml.scalars import Schema
from functions.formats.yaml.simple import PLAIN, QUOTED
from functions.values import Place, Value, same

_KEY = r"[\w./$][\w./$-]*+"
_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\n]++|'')*+')"""
# A quote opens a string only at the start of an item.
_IN_FLOW = rf"""[^\[\]{{}}"'#&*!\n]++|(?:(?<=[\[{{,])|(?<=[\[{{,:] )){_STRING}"""
_CLOSED = rf"(?:{_STRING}|[\[{{](?:{_IN_FLOW}|[\[{{](?:{_IN_FLOW})*+[\]}}])*+[\]}}])(?: ++#.*+| *+\r?)"
_OPENERS = r""""'\[{&*!?%\n"""
_IRREGULAR_LINE = re.compile(
    rf"""\n(?! *+[A-Za-z][A-Za-z0-9]*+:(?:\n| [^ {_OPENERS}]))"""  # Most lines pass this quicker test.
    rf"""(?! *+(?:- ++)*+(?:{_KEY}:(?: ++(?:[^{_OPENERS}].*+|{_CLOSED})?|\r?)"""
    rf"""|#.*+|{_CLOSED}|[^{_OPENERS}:](?:[^:\n]++|:(?=\S))*+|)$)""",
    re.MULTILINE | re.ASCII,
)
_BLOCK_SCALAR = re.compile(rf"\n( *+)(?:{_KEY}:|-) ++[|>].*+(?:\n(?:\1 .*+|[ \r]*+$))*+", re.MULTILINE | re.ASCII)
_FILLER = r"(?:[ \r\n]++|#.*+)*+"
_SKIP = re.compile(_FILLER)
_PREAMBLE = re.compile(rf"{_FILLER}(?:---(?!\S){_FILLER})?")
_AT_KEY = re.compile(rf"{_KEY}:(?!\S)", re.ASCII)
_AT_DASH = re.compile(r"-(?!\S)")
_SCALAR = re.compile(rf"({PLAIN} | {QUOTED}) (?: \ ++(\#.*+) | \ *+\r? )$", re.VERBOSE | re.MULTILINE | re.ASCII)
_MARKER = re.compile(r"\n(?=---(?![^ \t\r\n]))")
_LIKE_A_MARKER = re.compile(r"\n(?:%|\.\.\.|---)")
_UNUSUAL_MARKER = re.compile(r"\n(?:%|\.\.\.|---(?:\t| ++[^#\r\n]))")


class Entry(NamedTuple):
    start: int  # of its key; in a list, of its value
    value_start: int


class Scalar(NamedTuple):
    start: int
    end: int
    quote: str
    comment: str


def documents(text: str) -> list[str] | None:
    """The text, cut where the reader would cut it."""
    if not _has_plain_breaks(text):
        return None
    if not _LIKE_A_MARKER.search(lines := f"\n{text}"):
        return [text]
    if _UNUSUAL_MARKER.search(lines):
        return None
    cuts = [found.end() for found in _MARKER.finditer(text)]
    if cuts and scan(_SKIP, text, 0).end() == cuts[0]:
        del cuts[0]  # comments above the first marker are no document
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def is_blank(document: str) -> bool:
    return root_start(document) == len(document)


def is_regular(document: str) -> bool:
    """Whether `entry_at` may be asked."""

    def regular(text: str) -> bool:
        return "\t" not in text and not _IRREGULAR_LINE.search(text)

    lines = f"\n{document}"
    return _has_plain_breaks(document) and (regular(lines) or regular(_BLOCK_SCALAR.sub("", lines)))


def _has_plain_breaks(text: str) -> bool:
    """Whether all lines end in LF, or all in CRLF. libyaml knows more line breaks, and skips some byte order marks."""
    if "\r" in text and not text.count("\r") == text.count("\r\n") == text.count("\n"):
        return False
    return text.isascii() or not any(character in text for character in "\x85\u2028\u2029\ufeff")


def entry_at(text: str, place: Place) -> Entry | None:
    """The entry at a place in a regular document, if block style leads there and no key on the way is repeated."""
    start = position = root_start(text)
    if not place and not (_AT_KEY.match(text, position) or _AT_DASH.match(text, position)):
        return None
    column = column_at(text, position)
    for step in place:
        if isinstance(step, str):
            start, width = _key(text, step, position, column), len(step) + 1
        else:
            start, width = _dash(text, step, position, column), 1
        if start < 0 or (position := scan(_SKIP, text, start + width).end()) == len(text):
            return None
        outer, column = column, column_at(text, position)
        if isinstance(step, int):
            start = position
        # Unless the entry is empty, its value stands further right. Only a key's list may stand at the key's column.
        if column <= outer and not (column == outer and isinstance(step, str) and _AT_DASH.match(text, position)):
            return None
    return Entry(start, position)


def root_start(text: str) -> int:
    return scan(_PREAMBLE, text, 0).end()


def is_key(text: str, offset: int) -> bool:
    return bool(_AT_KEY.match(text, offset))


def entry_starts(text: str, first: int, end: int) -> list[int]:
    """Where each key or dash stands in the block collection from `first` to `end`. Empty if none starts there."""
    if not (is_key(text, first) or _AT_DASH.match(text, first)):
        return []
    following = _following(column_at(text, first), is_key(text, first))
    return [first, *[found.end() - 1 for found in following.finditer(text, first, end)]]


def value_start(text: str, entry: int) -> int:
    """Where the first thing after an entry's key or dash stands; the text's end if it has neither."""
    mark = _AT_KEY.match(text, entry) or _AT_DASH.match(text, entry)
    return scan(_SKIP, text, mark.end()).end() if mark else len(text)


def leaves_collection(text: str, start: int, end: int, column: int, is_list: bool) -> bool:
    """Whether a line after the first stands too far left to belong to a block collection at this column."""
    if is_list:
        return bool(_following(column, True).search(text, start, end))
    return _map_ends(text, column, start, end)


def column_at(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset) - 1


def _key(text: str, key: str, first: int, column: int) -> int:
    """Where a key stands in the map that starts at `first`, or -1 unless it is there exactly once."""
    if not (found := _AT_KEY.match(text, first)):
        return -1
    word, start = f"{key}:", first
    line = "\n" + " " * column + word
    if found[0] != word:
        start = text.find(line, first) + 1 + column
        if start == column or _map_ends(text, column, first, start):
            return -1
        if not (found := _AT_KEY.match(text, start)) or found[0] != word:
            return -1
    again = text.find(line, start)
    return start if again < 0 or _map_ends(text, column, start, again) else -1


def _map_ends(text: str, column: int, start: int, end: int) -> bool:
    return bool(column and _following(column - 1, False).search(text, start, end))


def _dash(text: str, index: int, first: int, column: int) -> int:
    """Where an element's dash stands in the list that starts at `first`, or -1."""
    if index < 0 or not _AT_DASH.match(text, first):
        return -1
    for _ in range(index):
        if not (following := _following(column, False).search(text, first)):
            return -1
        first = following.end() - 1
        if column_at(text, first) != column or not _AT_DASH.match(text, first):
            return -1
    return first


@lru_cache(maxsize=256)
def _following(column: int, after_key: bool) -> re.Pattern[str]:
    """The first line past an entry at this column. A list may stand at the column of the key that holds it."""
    own_list = rf"(?! {{{column}}}-(?!\S))" if after_key else ""
    return re.compile(rf"\n{own_list} {{0,{column}}}+[^ #\r\n]")


def scalar_at(text: str, place: Place, value: Value, schema: Schema) -> Scalar | None:
    """The scalar at a place in a regular document, if it is one line without escapes that reads as `value`."""
    entry = entry_at(text, place)
    found = entry and _SCALAR.match(text, entry.value_start)
    if not found or "\\" in (source := found[1]) or text[found.start() - 1] != " ":
        return None
    quote = source[0] if source[0] in "\"'" else ""
    # A plain scalar that goes on in the next line reads as something longer.
    if not same(source[1:-1] if quote else schema.resolve(source), value):
        return None
    return Scalar(*found.span(1), quote, (found[2] or "").rstrip())
