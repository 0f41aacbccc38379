"""Queries that are built and compiled once, and then run with other values.

Building a queryset and its SQL costs ten to fifty times what the database takes to find a row by its key. Only the
SQL is kept, never a row. PostgreSQL also keeps the plans of small queries, unless a pooler stands before it.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet
from django.db.models.query import (
    FlatValuesListIterable,
    ModelIterable,
    ValuesListIterable,
    get_related_populators,
)

from units.models.actor import Actor
from units.models.sql import id_list
from units.models.token import Token
from units.models.user import User

P = ParamSpec("P")
Row = TypeVar("Row")

_MARK = "5afe" * 6  # begins each stand-in that is not a number
_LARGEST_INT = 2**31 - 1
_SHAPES_KEPT = 64  # for each query
# A kept plan may date from when a table was far smaller. With more IDs than this, that could cost more than planning.
_FEW_IDS = 25


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Turn a function that builds a queryset into one that returns its rows: models, or those of `values_list`.

    `build` is called with stand-ins, so it may only pass its arguments on to the query, and must not read the clock
    or the settings. It takes an `Actor`, UUIDs, integers, strings, and lists or sets of UUIDs for `AmongIds`.
    None, booleans and enums arrive as they are, and it may branch on those. `prefetch_related` is refused.
    """

    @functools.lru_cache(_SHAPES_KEPT)
    def compiled(shapes: tuple[Hashable, ...], names: tuple[str, ...], _vendor: str) -> _Statement:
        stand_ins: list[Any] = []
        numbers = count()
        arguments = [_stand_in(shape, numbers, stand_ins) for shape in shapes]
        unnamed = len(arguments) - len(names)
        rows = build(*arguments[:unnamed], **dict(zip(names, arguments[unnamed:], strict=True)))
        return _Statement(rows, stand_ins)

    @functools.wraps(build)
    def run(*args: P.args, **kwargs: P.kwargs) -> list[Row]:
        connection, values = connections[DEFAULT_DB_ALIAS], list[Any]()
        shapes = tuple(_shape(each, values) for each in (*args, *kwargs.values()))
        return compiled(shapes, tuple(kwargs), connection.vendor).rows(connection, values)

    return run


class _ActorShape(NamedTuple):
    """All of an actor that `HeldRole` looks at."""

    user: Hashable
    token: Hashable = None
    organization: Hashable = None
    role: str = ""
    spaces: tuple[Hashable, ...] | None = None


class _Fixed(NamedTuple):
    """A value that the SQL may depend on. Its type tells True from 1."""

    kind: type
    value: Hashable


def _shape(argument: Any, values: list[Any]) -> Hashable:
    """What the SQL depends on. Whatever only fills a parameter is added to `values`."""
    if isinstance(argument, Actor):
        user, token = _shape(argument.user_id, values), argument.token
        if token is None:
            return _ActorShape(user)
        key, organization = _shape(token.pk, values), _shape(token.organization_id, values)
        spaces = None if token.space_ids is None else tuple(_shape(each, values) for each in token.spaces)
        return _ActorShape(user, key, organization, token.role, spaces)
    kind: Any = list if isinstance(argument, set) else type(argument)
    # Django decides by itself what an integer matches that is too large for its column.
    if kind in (UUID, str, list) or (kind is int and 0 <= argument <= _LARGEST_INT):
        values.append(argument)
        return cast("Hashable", kind)
    return _Fixed(kind, argument)


def _stand_in(shape: Any, numbers: Iterator[int], made: list[Any]) -> Any:
    """An argument of this shape. Its values, which nothing else in a query equals, are added to `made`."""
    if isinstance(shape, _Fixed):
        return shape.value
    if isinstance(shape, _ActorShape):
        user_id = _stand_in(shape.user, numbers, made)
        user = None if user_id is None else User(pk=user_id)
        if shape.token is None:
            return Actor(user)
        key, organization_id = _stand_in(shape.token, numbers, made), _stand_in(shape.organization, numbers, made)
        spaces = None if shape.spaces is None else [str(_stand_in(each, numbers, made)) for each in shape.spaces]
        return Actor(user, Token(pk=key, organization_id=organization_id, role=shape.role, space_ids=spaces))
    number = next(numbers)
    text = f"{_MARK}{number:08x}"
    ids = [UUID(text)] * 2  # On SQLite, a list of one would look like the parameter of `pk__in`.
    made.append({UUID: UUID(text), str: f"{text}?", list: ids, int: _LARGEST_INT - 1000 - number}[shape])
    return made[-1]


def _as_parameter(value: Any, connection: Any) -> Any:
    if isinstance(value, UUID):
        return value.bytes if connection.vendor == "sqlite" else value
    return id_list(value) if isinstance(value, list | set) else value


class _Statement:
    """A queryset's SQL, the places of its stand-ins among the parameters, and how its rows are read."""

    def __init__(self, queryset: Any, stand_ins: Sequence[Any]) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self.sql, parameters = compiler.as_sql()
        except EmptyResultSet:
            self.sql = ""
            return
        wanted = [_as_parameter(each, compiler.connection) for each in stand_ins]
        others = (each.hex() if isinstance(each, bytes) else str(each) for each in parameters if each not in wanted)
        if any(_MARK in each.replace("-", "") for each in others):
            raise TypeError("A prepared query must pass its arguments on unchanged, and lists only to AmongIds.")
        if compiler.connection.vendor == "postgresql":
            # Constants go into the text, where a kept plan can use them and the server can tell their types.
            literal = compiler.connection.ops.compose_sql
            marks = ("%s" if each in wanted else literal("%s", [each]).replace("%", "%%") for each in parameters)
            self.sql = self.sql.replace("%%", "%%%%") % tuple(marks)
            parameters = [each for each in parameters if each in wanted]
        self.parameters = list(parameters)
        self.places = [(place, wanted.index(each)) for place, each in enumerate(parameters) if each in wanted]
        columns = [column for column, *_ in compiler.select[: compiler.col_count]]
        self.converters = list(compiler.get_converters(columns).items())
        self.make = _row_maker(queryset, compiler)

    def rows(self, connection: Any, values: Sequence[Any]) -> list[Any]:
        if not self.sql:
            return []
        parameters, given = self.parameters.copy(), [_as_parameter(each, connection) for each in values]
        for place, index in self.places:
            parameters[place] = given[index]
        is_small = all(len(each) <= _FEW_IDS for each in values if isinstance(each, list | set))
        keeps_plan = is_small and connection.vendor == "postgresql"
        with connection.plan_keeping_cursor() if keeps_plan else connection.cursor() as cursor:
            cursor.execute(self.sql, parameters)
            rows = [list(row) for row in cursor.fetchall()]
        for place, (converters, column) in self.converters:
            for convert in converters:
                for row in rows:
                    row[place] = convert(row[place], column, connection)
        return [self.make(row) for row in rows]


def _row_maker(queryset: Any, compiler: Any) -> Callable[[list[Any]], Any]:
    """Does for one row what the queryset's own iterable does."""
    kind, width = queryset._iterable_class, compiler.col_count
    if kind is FlatValuesListIterable:
        return lambda row: row[0]
    if kind is ValuesListIterable:
        return lambda row: tuple(row[:width])
    if kind is not ModelIterable or queryset._prefetch_related_lookups:
        raise TypeError("A prepared query gives models or the rows of values_list, and prefetches nothing.")
    model, own = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    names = [compiler.select[place][0].target.attname for place in own]
    related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
    annotations = compiler.annotation_col_map

    def make(row: list[Any]) -> Any:
        record = model.from_db(DEFAULT_DB_ALIAS, names, [row[place] for place in own])
        for populator in related:
            populator.populate(row, record)
        for name, place in annotations.items():
            setattr(record, name, row[place])
        return record

    return make
