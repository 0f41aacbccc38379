"""Read and write TOML's keys and values."""

import datetime
import math
import re

import tomli

from functions.errors import EngineError
from functions.formats.spelling import respell_source
from functions.formats.statements import VERBATIM_BREAK
from functions.values import Value

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_BARE_TEXT = re.compile(r"[+-]?(?:inf|nan)|\d[\dTtZz :.+-]{3,40}[\dZz]")
_ESCAPES = {"\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", '"': '"', "\\": "\\"}
_MEANINGS = {f"\\{letter}": character for character, letter in _ESCAPES.items()} | {"\r\n": "\n", "\\e": "\x1b"}
_SPECIAL = re.compile(r'["\\\x00-\x1f\x7f]')
_SPECIAL_IN_LINES = re.compile(r'(?<="")"|"\Z|[\\\x00-\x08\x0b-\x1f\x7f]')


def _read(source: str) -> Value:
    try:
        table = tomli.loads(f"v = {source}")
    except ValueError:
        return None
    return table["v"]


def read_key(source: str) -> str:
    if source[0] == '"' and "\\" in source:
        return _read(source) or ""
    return source[1:-1] if source[0] in "'\"" else source


def is_kept_as_text(value: Value) -> bool:
    """Dates, times, inf and nan, which JSON does not have."""
    return isinstance(value, datetime.date | datetime.time) or (isinstance(value, float) and not math.isfinite(value))


def write_key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _basic(key)


def write_value(value: Value) -> str:
    """Write a value on one line."""
    if isinstance(value, dict):
        pairs = ", ".join([f"{write_key(key)} = {write_value(item)}" for key, item in value.items()])
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(write_value, value))}]"
    if isinstance(value, str):
        return _basic(value)
    if value is None:
        raise EngineError("TOML has no null; delete the key instead")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise EngineError("TOML's integers have 64 bits, and this one is larger; write it as a string")
    return repr(value).lower()


def write_like(value: Value, old: str) -> str:
    """A value in the style of the scalar `old`, if that style can hold it."""
    if not isinstance(value, str):
        return write_value(value)
    if old[0] not in "'\"":
        stays_bare = _BARE_TEXT.fullmatch(value) and is_kept_as_text(_read(old)) and is_kept_as_text(_read(value))
        return value if stays_bare else _basic(value)
    multiline = old[:3] in ("'''", '"""')
    quote = old[:3] if multiline else old[0]
    inner = old[len(quote) : -len(quote)]
    # A line break right after the opening quotes is not part of the value.
    opening = "\n" if multiline and (inner.startswith(("\n", "\r\n")) or value.startswith("\n")) else ""
    escaped = (_SPECIAL_IN_LINES if multiline else _SPECIAL).sub(_escape, value)
    if quote[0] == "'":
        attempts = [value]
    elif "\\" in inner or "\t" in inner:
        attempts = [respell_source(inner.replace("\r\n", "\n").removeprefix("\n"), escaped, _unescape)]
    else:
        attempts = []
    basic = '"' * len(quote)
    written = (quote + opening + attempt + quote for attempt in attempts if "\r" not in attempt)
    source = next((text for text in written if _read(text) == value), basic + opening + escaped + basic)
    return source.replace("\n", VERBATIM_BREAK)


def _basic(text: str) -> str:
    return f'"{_SPECIAL.sub(_escape, text)}"'


def _escape(found: re.Match[str]) -> str:
    return "\\" + _ESCAPES.get(found[0], f"u{ord(found[0]):04X}")


def _unescape(piece: str) -> str:
    if piece in _MEANINGS or piece[0] != "\\":
        return _MEANINGS.get(piece, piece)
    return chr(int(piece.lstrip("\\uUx"), 16)) if piece[1] in "uUx" else ""
