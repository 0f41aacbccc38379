"""What a plain scalar means, and how to write a value so that every reader agrees on it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from functions.values import Value

_LONGEST_NUMBER = 400  # converting longer runs of digits takes quadratic time
_CORE_WORDS: dict[str, Value] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
OLD_BOOLEANS = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF"], False),
}
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_CORE_INT = re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+")
_GO_INT = re.compile(r"[-+]?(?:(?P<octal>0[0-7]*)|[1-9][0-9]*|0[oO][0-7]+|0[xX][0-9a-fA-F]+|0[bB][01]+)")


def _float_or_text(digits: str, text: str) -> Value:
    # Infinity and NaN stay text, because JSON cannot carry them.
    return number if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)) else text


def _core_number(text: str) -> Value:
    if _CORE_INT.fullmatch(text):
        return int(text, 0 if text[:2] in ("0o", "0x") else 10)
    return _float_or_text(text, text)


@lru_cache(maxsize=4096)  # the same few ports, counts and quantities fill every manifest
def _kubernetes_number(text: str) -> Value:
    digits = text.replace("_", "")
    if found := _GO_INT.fullmatch(digits):
        return int(digits, 8 if found["octal"] else 0)
    return _float_or_text(digits, text)


@dataclass(frozen=True, eq=False)
class Schema:
    """The rules by which a dialect of YAML types its plain scalars."""

    words: dict[str, Value]
    number: Callable[[str], Value]

    def resolve(self, text: str) -> Value:
        if text in self.words:
            return self.words[text]
        return self.number(text) if text[0] in NUMBER_STARTS and len(text) <= _LONGEST_NUMBER else text


NUMBER_STARTS = frozenset("+-.0123456789")
CORE = Schema(_CORE_WORDS, _core_number)
KUBERNETES = Schema(_CORE_WORDS | OLD_BOOLEANS, _kubernetes_number)

# Strings to Kubernetes and to us, but something else to a YAML 1.1 or 1.2 reader.
_TYPED_ELSEWHERE = re.compile(
    r"=|<<|[-+]?\.(?:inf|Inf|INF|nan|NaN|NAN)|[-+]?(?:0[box])?[._]*_[._]*|[-+]?\."
    r"|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
    r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:(?:[Tt]| +)[0-9]{1,2}:.*)?"
)
_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[{_UNPRINTABLE}]")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}  # the backslash goes first
_NO_PLAIN_START = re.compile(r"""[\s,\[\]{}#&*!|>'"%@`]|[-?:](?:\s|\Z)|---|\.\.\.""")
# Each starts with one character, which a search finds ten times as fast as any of several.
_NOT_IN_PLAIN = tuple(map(re.compile, ("\n", "\t", r":(?!\S)", r"#(?<=\s#)")))
_NOT_PLAIN_IN_FLOW = re.compile(r"[,\[\]{}?]|\A:")


def is_typed_somewhere(text: str) -> bool:
    """Whether any reader takes this plain scalar for something other than a string."""
    typed = not isinstance(KUBERNETES.resolve(text), str) or _FLOAT.fullmatch(text) or _TYPED_ELSEWHERE.fullmatch(text)
    return bool(typed)


@lru_cache(maxsize=1024)
def _short_can_be_plain(text: str) -> bool:
    if _NO_PLAIN_START.match(text) or text[-1:].isspace() or any(each.search(text) for each in _NOT_IN_PLAIN):
        return False
    return not (is_typed_somewhere(text) or _NEEDS_ESCAPE.search(text))


def can_be_plain(text: str, *, flow: bool = False) -> bool:
    check = _short_can_be_plain if len(text) <= _LONGEST_NUMBER else _short_can_be_plain.__wrapped__
    return check(text) and not (flow and _NOT_PLAIN_IN_FLOW.search(text))


def can_be_block(text: str) -> bool:
    return bool(text.strip()) and not _NEEDS_ESCAPE.search(text)


def escape(text: str, quote: str) -> str:
    """The text as it stands between these quotes."""
    if quote == '"':
        for character, escaped in _ESCAPES.items():
            text = text.replace(character, escaped)
        return text if text.isprintable() else _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text.replace("'", "''") if quote == "'" else text


def quote_for(text: str, preferred: str, *, flow: bool) -> str:
    """The preferred quote (or none) if it can hold the text on one line, else the double quote."""
    if preferred == "'" and "\n" not in text and not _NEEDS_ESCAPE.search(text):
        return "'"
    return "" if not preferred and can_be_plain(text, flow=flow) else '"'


def write_scalar(value: Value, quote: str = "", *, flow: bool = False) -> str:
    """A scalar on one line."""
    if isinstance(value, str):
        quote = quote_for(value, quote, flow=flow)
        return quote + escape(value, quote) + quote
    if value is None:
        return "null"
    text = repr(value).lower()
    # YAML 1.1 takes a number with an exponent for a float only if it has a point.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text
