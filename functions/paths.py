"""The path language: its syntax, and how a place is written as a path."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Literal

from functions.errors import EngineError
from functions.limits import LIMITS, check_expression, too_deep
from functions.values import Place

_QUOTED = r'"(?:[^"]|"")*+"'
_SEGMENT = re.compile(rf'\|?(?:{_QUOTED}|\?[^.#=]*={_QUOTED}|(?!")[^.#]*)')
_PART = re.compile(r"#(\w[\w-]*)")
_BAD_ESCAPE = re.compile(r"~(?![01])")
_NEEDS_QUOTES = re.compile(r'\A(?:[*?@|"]|-?\Z)|#')
_SLOT = "%s"


@dataclass(frozen=True, slots=True)
class Segment:
    """One step of a path.

    key: the child `name`. each: every child. select: the first element whose field `name` equals `value`.
    append: a new last element. descend: any number of levels, or none; at the end of a path, every scalar below.
    """

    kind: Literal["key", "each", "select", "append", "descend"]
    name: str = ""
    value: str = ""
    parameter: str | None = None  # binds the key, or the field `name`; an empty string binds it without a name
    guarded: bool = False  # nothing before this segment may be created
    index: int | None = None  # the name as a list index, if it is one


@dataclass(frozen=True)
class Path:
    segments: tuple[Segment, ...]
    part: str = ""  # a named piece of the string found there
    text: str = field(default="", compare=False)  # as it was typed, if it was

    @cached_property
    def leading_keys(self) -> tuple[str, ...]:
        plain = takewhile(lambda segment: segment.kind == "key" and segment.parameter is None, self.segments)
        return tuple(segment.name for segment in plain)

    @cached_property
    def descends(self) -> bool:
        return any(segment.kind == "descend" for segment in self.segments)

    def with_arguments(self, arguments: tuple[str, ...]) -> "Path":
        """Put arguments into the `%s` slots. They stay text, whatever characters they hold."""
        remaining = iter(arguments)
        return Path(tuple(_with_argument(segment, remaining) for segment in self.segments), self.part)


def _with_argument(segment: Segment, arguments: Iterator[str]) -> Segment:
    if segment.kind == "select" and segment.value == _SLOT:
        value = next(arguments, "*")
        return replace(segment, kind="each" if value == "*" else "select", value=value)
    if segment.kind == "key" and segment.name == _SLOT:
        name = next(arguments, None)
        return replace(segment, kind="each" if name is None else "key", name=name or "")
    return segment


@lru_cache(maxsize=2048)
def parse_path(text: str) -> Path:
    check_expression(text)
    segments = []
    position = 1 if text.startswith(".") else 0
    try:
        while True:
            found = _SEGMENT.match(text, position)
            if not found or text.startswith('"', found.end()):
                raise ValueError("a quote is not closed")
            segments.append(_segment(found[0]))
            if segments[1:] and segments[-2].kind == "descend" and (segments[-1].guarded or found[0] == "-"):
                raise ValueError("| and - cannot follow ** directly; name a key first")
            position = found.end()
            if not text.startswith(".", position):
                break
            position += 1
        part = _PART.fullmatch(text, position)
        if position < len(text) and not part:
            raise ValueError("expected a dot, or #part at the end; put a key that holds # in double quotes")
        if len(segments) > LIMITS.depth:
            raise ValueError(too_deep())
    except ValueError as error:
        raise EngineError(f"malformed path {text[:200]!r} at column {position + 1}: {error}") from None
    return Path(tuple(segments), part[1] if part else "", text)


def _segment(text: str) -> Segment:
    if text.startswith("|"):
        segment = _segment(text[1:])
        if segment.kind != "key":
            raise ValueError("| must stand before a key")
        return replace(segment, guarded=True)
    if text == "-":
        return Segment("append")
    if text == "*":
        return Segment("each")
    if text == "**":
        return Segment("descend")
    if text.startswith("*@:"):
        return Segment("each", parameter=_name(text[3:]))
    if text.startswith("*?"):
        key, _, parameter = text[2:].partition(":")
        return Segment("each", _name(key), parameter=parameter)
    if text.startswith("*"):
        raise ValueError("* stands alone, or as **, *?key or *@:param; put a key that starts with * in double quotes")
    if text.startswith("?"):
        selector, equals, value = text[1:].partition("=")
        if not equals:
            raise ValueError("expected ?key=value")
        key, _, parameter = selector.partition(":")
        return Segment("each" if value == "*" else "select", _name(key), _unescape(value), parameter)
    if text.startswith("@"):
        key, _, parameter = text[1:].partition(":")
        return Segment("key", _name(key), parameter=parameter or None)
    return Segment("key", _name(text), index=int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None)


def _name(text: str) -> str:
    if not text:
        raise ValueError("a name is missing")
    return _unescape(text)


def _unescape(text: str) -> str:
    if _BAD_ESCAPE.search(text):
        raise ValueError("~ must be followed by 0 (for a tilde) or 1 (for a dot)")
    if re.fullmatch(_QUOTED, text):
        text = text[1:-1].replace('""', '"')
    return text.replace("~1", ".").replace("~0", "~")


def format_key(key: str | int) -> str:
    """A key as a segment that names exactly that key."""
    if isinstance(key, int) or key.isalnum():
        return str(key)
    text = key.replace("~", "~0").replace(".", "~1")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def format_path(place: Place, part: str = "") -> str:
    return ".".join(map(format_key, place)) + (f"#{part}" if part else "")
