"""The grammar of where expressions."""

import re
from collections.abc import Iterator
from contextlib import suppress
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
IS_NULL = "IS NULL"
NULLNESS = (IS_NULL, "IS NOT NULL")
A_LITERAL = "'text' in single quotes, an integer, true or false"

MOST_PARENTHESES = 32
MOST_TERMS = 200

_PATH_TEXT = r"""(?:"(?:[^"]|"")*+"|~[01]|[^\s.<>!=()~'?,"])"""
_SEGMENT = rf"(?:\?{_PATH_TEXT}++={_PATH_TEXT}*+|\*\?{_PATH_TEXT}++|{_PATH_TEXT}++)"
_PATH = re.compile(rf"\.?{_SEGMENT}(?:\.{_SEGMENT})*+")
_OPERATOR = re.compile(
    r"!~~|~~|!~\*|!~|~\*|~|<=|>=|!=|<|>|=|\?|(?:NOT\s+)?(?:I?LIKE|IN)\b|IS\s+(?:NOT\s+)?NULL\b", re.IGNORECASE
)
_FIELD_START = re.compile(r"(?!(?:true|false)\b)[a-z]", re.IGNORECASE)
_LITERAL = re.compile(r"'((?:[^']|'')*+)'|(-?[0-9]{1,30})(?![\w.])|(true|false)\b", re.IGNORECASE)
_SPELLINGS = {"~~": "LIKE", "!~~": "NOT LIKE"}
_AND, _OR, _LEN = (re.compile(word, re.IGNORECASE) for word in (r"AND(?![^\s(])", r"OR(?![^\s(])", r"LEN\s*\("))
_NOT = re.compile(r"NOT(?![^\s(])", re.IGNORECASE)
_OPEN, _CLOSE, _COMMA = (re.compile(re.escape(mark)) for mark in "(),")
_BLANKS = re.compile(r"\s*")


class WhereError(EngineError):
    """A fault in a where expression. Columns count from 1."""

    def __init__(self, reason: str, column: int) -> None:
        super().__init__(reason, column)
        self.reason, self.column = reason, column

    def __str__(self) -> str:
        return f"column {self.column}: {self.reason}"


@dataclass(frozen=True)
class FieldName:
    """The field that stands on the right of a comparison, in place of a literal."""

    path: str
    is_length: bool
    column: int

    def error(self, wanted: str = A_LITERAL) -> WhereError:
        hint = "; write IS NULL or IS NOT NULL to ask for a missing value" if self.path.upper() == "NULL" else ""
        return WhereError(f"expected {wanted}{hint}", self.column)


@dataclass(frozen=True, eq=False)
class Term:
    path: str
    operator: str
    literals: tuple[Scalar, ...]  # several only for IN and NOT IN; none for IS NULL, or with `other`
    is_length: bool
    column: int
    other: FieldName | None = None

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


@dataclass(frozen=True, eq=False)
class Not:
    """Holds wherever its part does not, be it for want of a value."""

    part: "Expression"
    column: int


Expression: TypeAlias = Term | AllOf | AnyOf | Not


def terms_of(expression: Expression, *, negated: bool = False) -> Iterator[tuple[Term, bool]]:
    """Each term, with whether it stands under an odd number of NOTs."""
    if isinstance(expression, Term):
        yield expression, negated
    elif isinstance(expression, Not):
        yield from terms_of(expression.part, negated=not negated)
    else:
        for part in expression.parts:
            yield from terms_of(part, negated=negated)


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
        column, negated = self.position + 1, False
        while _NOT.match(self.text, self.position) and not self.is_at_term():
            self.take(_NOT)
            negated = not negated
        inner = self.group_or_term(depth)
        return Not(inner, column) if negated else inner

    def is_at_term(self) -> bool:
        """Look ahead, since a key may be named `not`, as in `not = 1` and `not IN (1, 2)`."""
        before, found = (self.position, self.terms), False
        with suppress(WhereError):
            found = bool(self.term())
        self.position, self.terms = before
        return found

    def group_or_term(self, depth: int) -> Expression:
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
        path, is_length = self.path()
        spelled = self.need(_OPERATOR, "an operator, such as =, !=, <, LIKE, ~, IN or IS NULL")[0]
        operator = _SPELLINGS.get(spelled) or " ".join(spelled.upper().split())
        if operator in NULLNESS:
            if is_length:
                raise WhereError(f"{operator} takes a field or a path, without LEN", column)
            return Term(path, operator, (), is_length, column)
        if operator in (*EQUALITY, *ORDER) and _FIELD_START.match(self.text, start := self.position):
            return Term(path, operator, (), is_length, column, FieldName(*self.path(), start + 1))
        literals = self.literal_list() if operator in MEMBERSHIP else (self.literal(),)
        term = Term(path, operator, literals, is_length, column)
        kind = type_name(term.literal)
        if is_length and (operator not in (*EQUALITY, *ORDER) or kind != "int"):
            raise term.error("LEN compares with an integer, by =, !=, <, <=, > or >=")
        if (operator in ORDER and kind == "bool") or (operator in (*LIKENESS, *PATTERNS, HAS) and kind != "string"):
            raise term.error(f"{operator} does not take a value of type {kind}")
        return term

    def path(self) -> tuple[str, bool]:
        """The path, and whether LEN stands around it."""
        is_length = self.take(_LEN) is not None
        path = self.need(_PATH, "a field or a path")[0]
        if is_length:
            self.need(_CLOSE, ")")
        return path, is_length

    def literal_list(self) -> tuple[Scalar, ...]:
        self.need(_OPEN, "( and a list of values")
        literals = [self.literal()]
        while self.take(_COMMA):
            literals.append(self.literal())
        self.need(_CLOSE, "a comma or )")
        return tuple(literals)

    def literal(self) -> Scalar:
        text, number, boolean = self.need(_LITERAL, A_LITERAL).groups()
        if text is not None:
            return str(text).replace("''", "'")
        return int(number) if number else str(boolean).lower() == "true"
