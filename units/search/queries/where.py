"""Where expressions on the fields of records, as conditions for the database. `where_fields` lists the fields."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from typing import Any, Literal, TypeAlias
from uuid import UUID

from django.db.models import Case, Q, QuerySet, Value, When, lookups
from django.db.models.expressions import NegatedExpression

from functions.languages.where.operators import is_negated, value_test
from functions.languages.where.syntax import (
    A_LITERAL,
    EQUALITY,
    HAS,
    IS_NULL,
    LIKENESS,
    MEMBERSHIP,
    NULLNESS,
    ORDER,
    PATTERNS,
    AllOf,
    Expression,
    FieldName,
    Not,
    Term,
    terms_of,
)
from functions.untyped import typed
from functions.values import Scalar, as_text, type_name
from units.models.sql import AmongTexts, AsciiLike, ByCodePoint, MapEntry, MapSize

Kind: TypeAlias = Literal["string", "int", "bool", "uuid", "time"]

_OPERATORS: dict[Kind, tuple[str, ...]] = {
    "string": (*EQUALITY, *ORDER, *MEMBERSHIP, *LIKENESS, *PATTERNS),
    "int": (*EQUALITY, *ORDER, *MEMBERSHIP),
    "bool": (*EQUALITY, *MEMBERSHIP),
    "uuid": (*EQUALITY, *MEMBERSHIP),
    "time": (*EQUALITY, *ORDER),
}
_LOOKUPS = {
    "<": lookups.LessThan,
    "<=": lookups.LessThanOrEqual,
    ">": lookups.GreaterThan,
    ">=": lookups.GreaterThanOrEqual,
}
_BEYOND_ANY_COUNT = 2**62
_PLAIN_PATTERN = re.compile(r"[A-Za-z0-9%_.-]{1,255}")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class Single:
    """A field with one value. Where that is null, only IS NULL holds, and != if it is split, as `Labels.|key`."""

    kind: Kind
    value: Any
    is_ascii: bool = False
    is_split: bool = False


@dataclass(frozen=True)
class Collection:
    """A list or a map. `entry` gives the text under a key, for a map that can be read so.

    `is_filled` is for one where finding any member is far cheaper than counting them.
    """

    has: Callable[[str], Any]
    size: Callable[[], Any]
    entry: Callable[[str], Any] | None = None
    is_filled: Callable[[], Q] | None = None


@dataclass(frozen=True)
class LongText:
    """Text that is too long to fetch for all rows at once. `passing` selects the rows whose text passes a test."""

    passing: Callable[[QuerySet[Any], Callable[[str], bool], bool], Any]  # The last says if the term is negated.


Fields: TypeAlias = Mapping[str, Single | Collection | LongText]


def text_map(column: str) -> Collection:
    return Collection(
        has=lambda key: lookups.IsNull(MapEntry(column, Value(key)), False),
        size=lambda: MapSize(column),
        entry=lambda key: MapEntry(column, Value(key)),
    )


def condition(expression: Expression, fields: Fields, rows: QuerySet[Any], *, negated: bool = False) -> Q:
    """The expression as a filter for these rows. Raises WhereError."""
    if isinstance(expression, Not):
        return condition(expression.part, fields, rows, negated=not negated)
    if isinstance(expression, Term):
        holds = Q(_term(expression, fields, rows, negated))
        # SQL's own NOT would leave out the rows where a value is null.
        return Q(Case(When(holds, then=False), default=True)) if negated else holds
    needs_all = isinstance(expression, AllOf) != negated
    parts: list[tuple[int, Q]] = []
    # Texts are read last, and only of the rows that the other parts leave.
    for part in sorted(expression.parts, key=lambda part: _reads_text(part, fields)):
        is_narrowed = needs_all and _reads_text(part, fields)
        left = rows.filter(*(each for _, each in parts)) if is_narrowed else rows
        parts.append((_depth(part), condition(part, fields, left, negated=negated)))
    # SQLite's parser has a small stack, and uses the least of it when the deepest part comes first.
    parts.sort(key=lambda part: -part[0])
    return reduce(operator.and_ if needs_all else operator.or_, (part for _, part in parts), Q())


def _reads_text(expression: Expression, fields: Fields) -> bool:
    return any(isinstance(fields.get(term.path), LongText) for term, _ in terms_of(expression))


def _depth(expression: Expression) -> int:
    if isinstance(expression, Not):
        return _depth(expression.part)
    return 0 if isinstance(expression, Term) else 1 + max(map(_depth, expression.parts))


def _term(term: Term, fields: Fields, rows: QuerySet[Any], negated: bool) -> Any:
    field = fields.get(term.path) or _map_entry(term.path, fields)
    if field is None:
        raise term.error(f"unknown field {term.path[:100]}; known here: {', '.join(fields)}")
    if isinstance(field, LongText):
        if term.operator not in (*LIKENESS, *PATTERNS):
            raise term.error(f"{term.path} takes {', '.join((*LIKENESS, *PATTERNS))}")
        return field.passing(rows, value_test(term), negated)
    if isinstance(field, Single):
        holds = Q(_single(term, field, fields, rows))
        return holds | Q(lookups.IsNull(field.value, True)) if field.is_split and term.operator == "!=" else holds
    if term.is_length:
        if term.other:
            return _compared_fields(term, term.other, Single("int", field.size()), fields)
        if field.is_filled and term.operator == ">" and type(term.literal) is int and term.literal == 0:
            return field.is_filled()
        return _compared(term, Single("int", field.size()))
    if term.operator != HAS:
        one_entry = f", and {term.path}.key reads one entry" if field.entry else ""
        raise term.error(f"{term.path} takes ? and LEN{one_entry}")
    return field.has(str(term.literal))


def _map_entry(path: str, fields: Fields) -> Single | None:
    for name, field in fields.items():
        if isinstance(field, Collection) and field.entry and path.startswith(f"{name}."):
            key = path.removeprefix(f"{name}.")
            return Single("string", field.entry(_unquoted(key.removeprefix("|"))), is_split=key.startswith("|"))
    return None


def _unquoted(key: str) -> str:
    """Maps are flat, so a dot in a key may be written as it is, as well as in the ways that paths allow."""
    if key.startswith('"') and key.endswith('"'):
        key = key[1:-1].replace('""', '"')
    return key.replace("~1", ".").replace("~0", "~")


def _single(term: Term, field: Single, fields: Fields, rows: QuerySet[Any]) -> Any:
    if term.operator in NULLNESS:
        return lookups.IsNull(field.value, term.operator == IS_NULL)
    if term.is_length or term.operator not in _OPERATORS[field.kind]:
        raise term.error(f"{term.path} is of type {field.kind}, which takes {', '.join(_OPERATORS[field.kind])}")
    if term.other:
        return _compared_fields(term, term.other, field, fields)
    if field.is_ascii and term.operator == "ILIKE" and _PLAIN_PATTERN.fullmatch(pattern := as_text(term.literals[0])):
        return AsciiLike(field.value, Value(pattern))
    if term.operator in (*LIKENESS, *PATTERNS):
        # Databases differ on case and on patterns, so RE2 picks from the values that there are.
        test = value_test(term)
        present = rows.order_by().prefetch_related(None).values_list(ByCodePoint(field.value), flat=True).distinct()
        return AmongTexts(field.value, (text for text in present.iterator() if text is not None and test(text)))
    return _compared(term, field)


def _compared_fields(term: Term, name: FieldName, field: Single, fields: Fields) -> Any:
    other = fields.get(name.path) or _map_entry(name.path, fields)
    if other is None:
        raise name.error(f"{A_LITERAL}, or a field")
    if isinstance(other, Collection) and name.is_length:
        other = Single("int", other.size())
    elif name.is_length:
        raise name.error("a list or a map inside LEN")
    if not isinstance(other, Single) or other.kind != field.kind:
        raise name.error(f"a value or a field of type {field.kind}")
    if term.operator in ORDER:
        return _LOOKUPS[term.operator](ByCodePoint(field.value) if field.kind == "string" else field.value, other.value)
    same = lookups.Exact(field.value, other.value)
    # This is null, and so does not hold, if either side is.
    return NegatedExpression(same) if is_negated(term) else same


def _compared(term: Term, field: Single) -> Any:
    values = [_literal(term, field.kind, literal) for literal in term.literals]
    if term.operator in ORDER:
        return _LOOKUPS[term.operator](ByCodePoint(field.value) if field.kind == "string" else field.value, values[0])
    among = (
        AmongTexts(field.value, map(str, values))
        if field.kind == "string" and values[1:]
        else lookups.In(field.value, values)
    )
    return ~Q(among) & Q(lookups.IsNull(field.value, False)) if is_negated(term) else among


def _literal(term: Term, kind: Kind, literal: Scalar) -> Any:
    if kind == "uuid":
        return _parsed(term, literal, UUID, "a UUID in single quotes")
    if kind == "time":
        return _parsed(term, literal, _moment, "a time such as '2026-03-01T09:30:00Z', or a date")
    if term.operator in MEMBERSHIP:
        literal = as_text(literal) if kind == "string" else typed(as_text(literal))
    if type_name(literal) != kind:
        hint = "; put the value in single quotes" if kind == "string" else ""
        raise term.error(f"{term.path} is of type {kind}, and is compared with {type_name(literal)}{hint}")
    return max(-_BEYOND_ANY_COUNT, min(int(literal), _BEYOND_ANY_COUNT)) if kind == "int" else literal


def _parsed(term: Term, literal: Scalar, parse: Callable[[str], object], wanted: str) -> object:
    try:
        return parse(as_text(literal))
    except (ValueError, OverflowError):
        raise term.error(f"{term.path} is compared with {wanted}") from None


def _moment(text: str) -> datetime:
    if not _DAY.match(text):
        raise ValueError(text)
    moment = datetime.fromisoformat(text.upper())
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
