"""The grammar of where expressions."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from functions.errors import EngineError
from functions.limits import check_expression
from functions.values import Scalar, type_name

EQUALITY = ("=", "!=")
ORDER = ("<", "<=", ">", ">=")
MEMBERSHIP = ("IN", "NOT IN")
LIKENESS = ("LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE")
PATTERNS = ("~", "~*", "!~", "!~*")
HAS = "?"

MOST_PARENTHESES = 32
MOST_TERMS = 200

_PATH_TEXT = r"""(?:"(?:[^"]|"")*+"|~[01]|[^\s.<>!=()~'?,"])"""
_SEGMENT = rf"(?:\?{_PATH_TEXT}++={_PATH_TEXT}*+|\*\?{_PATH_TEXT}++|{_PATH_TEXT}++)"
_PATH = re.compile(rf"\.?{_SEGMENT}(?:\.{_SEGMENT})*+")
_OPERATOR = re.compile(r"!~~|~~|!~\*|!~|~\*|~|<=|>=|!=|<|>|=|\?|(?:NOT\s+)?(?:I?LIKE|IN)\b", re.IGNORECASE)
_LITERAL = re.compile(r"'((?:[^']|'')*+)'|(-?[0-9]{1,30})(?![\w.])|(true|false)\b", re.IGNORECASE)
_SPELLINGS = {"~~": "LIKE", "!~~": "NOT LIKE"}
_AND, _OR, _LEN = (re.compile(word, re.IGNORECASE) for word in (r"AND(?![^\s(])", r"OR(?![^\s(])", r"LEN\s*\("))
_OPEN, _CLOSE, _COMMA = (re.compile(re.escape(mark)) for mark in "(),")
_BLANKS = re.compile(r"\s*")


class WhereError(EngineError):
    """A fault in a where expression. Columns count from 1."""

    def __init__(self, reason: str, column: int) -> None:
        super().__init__(reason, column)
        self.reason, self.column = reason, column

    def __str__(self) -> str:
        return f"column {self.column}: {self.reason}"


@dataclass(frozen=True, eq=False)
class Term:
    path: str
    operator: str
    literals: tuple[Scalar, ...]  # several only for IN and NOT IN
    is_length: bool
    column: int

    @property
    def literal(self) -> Scalar:
        return self.literals[0]

    def error(self, reason: str) -> WhereError:
        return WhereError(reason, self.column)


@dataclass(frozen=True, eq=False)
class AllOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True, eq=False)
class AnyOf:
    parts: tuple["Expression", ...]


Expression: TypeAlias = Term | AllOf | AnyOf


@lru_cache(maxsize=256)
def parse_where(text: str) -> Expression:
    """A blank expression holds for everything."""
    check_expression(text)
    if "\0" in text:
        raise WhereError("this character is not allowed", text.index("\0") + 1)
    if not text.strip():
        return AllOf(())
    parser = _Parser(text)
    expression = parser.alternatives(0)
    if parser.position < len(text):
        raise parser.expected("AND, OR or the end")
    return expression


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position, self.terms = text, 0, 0
        self.take(_BLANKS)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            blanks = _BLANKS.match(self.text, found.end())
            self.position = blanks.end() if blanks else found.end()
        return found

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.expected(what)

    def expected(self, what: str) -> WhereError:
        return WhereError(f"expected {what}", self.position + 1)

    def alternatives(self, depth: int) -> Expression:
        parts = [self.conjunction(depth)]
        while self.take(_OR):
            parts.append(self.conjunction(depth))
        return parts[0] if len(parts) == 1 else AnyOf(tuple(parts))

    def conjunction(self, depth: int) -> Expression:
        parts = [self.operand(depth)]
        while self.take(_AND):
            parts.append(self.operand(depth))
        return parts[0] if len(parts) == 1 else AllOf(tuple(parts))

    def operand(self, depth: int) -> Expression:
        if not self.take(_OPEN):
            return self.term()
        if depth == MOST_PARENTHESES:
            raise WhereError(f"parentheses may nest {MOST_PARENTHESES} deep", self.position)
        inner = self.alternatives(depth + 1)
        self.need(_CLOSE, "AND, OR or )")
        return inner

    def term(self) -> Term:
        column = self.position + 1
        self.terms += 1
        if self.terms > MOST_TERMS:
            raise WhereError(f"an expression may have {MOST_TERMS} terms; use IN for a long list", column)
        is_length = self.take(_LEN) is not None
        path = self.need(_PATH, "a field or a path")[0]
        if is_length:
            self.need(_CLOSE, ")")
        spelled = self.need(_OPERATOR, "an operator, such as =, !=, <, LIKE, ~ or IN")[0]
        operator = _SPELLINGS.get(spelled) or " ".join(spelled.upper().split())
        literals = self.literal_list() if operator in MEMBERSHIP else (self.literal(),)
        term = Term(path, operator, literals, is_length, column)
        kind = type_name(term.literal)
        if is_length and (operator not in (*EQUALITY, *ORDER) or kind != "int"):
            raise term.error("LEN compares with an integer, by =, !=, <, <=, > or >=")
        if (operator in ORDER and kind == "bool") or (operator in (*LIKENESS, *PATTERNS, HAS) and kind != "string"):
            raise term.error(f"{operator} does not take a value of type {kind}")
        return term

    def literal_list(self) -> tuple[Scalar, ...]:
        self.need(_OPEN, "( and a list of values")
        literals = [self.literal()]
        while self.take(_COMMA):
            literals.append(self.literal())
        self.need(_CLOSE, "a comma or )")
        return tuple(literals)

    def literal(self) -> Scalar:
        text, number, boolean = self.need(_LITERAL, "'text' in single quotes, an integer, true or false").groups()
        if text is not None:
            return str(text).replace("''", "'")
        return int(number) if number else str(boolean).lower() == "true"
