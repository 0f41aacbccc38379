"""Writing many rows cheaply."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import attrgetter, is_, itemgetter
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

from units.models.base import IdField, JSONTextField
from units.models.packed import RevisionTextField

_AS_THEY_ARE = (
    models.TextField,
    models.CharField,
    models.BooleanField,
    models.IntegerField,
    models.PositiveIntegerField,
)
_attributes = attrgetter("__dict__")
Row = TypeVar("Row", bound=models.Model)
Columns = Mapping[str, list[Any]]  # by field, each row's value as the database takes it


class _Layout(NamedTuple):
    defaults: dict[str, Any]  # of every column; None where it has a maker
    makers: list[tuple[str, Callable[[], Any]]]
    keys: list[tuple[str, str]]  # each relation with its column


def new_row(model: type[Row], **values: Any) -> Row:
    """An unsaved row, as `model(**values)` gives it, at a fifth of the cost. A fleet run makes four for each unit."""
    defaults, makers, keys = _layout(model)
    state = ModelState()
    state.fields_cache = related = {}
    for name, column in keys:
        if name in values:
            related[name] = other = values.pop(name)
            values[column] = None if other is None else other.pk
            state.db = DEFAULT_DB_ALIAS
    columns = {**defaults, **values, "_state": state}
    if len(columns) != len(defaults):
        raise TypeError(f"{model.__name__} has no field {min(values.keys() - defaults.keys())}.")
    for name, make in makers:
        if name not in values:
            columns[name] = make()
    row = model.__new__(model)
    row.__dict__ = columns
    return row


@cache
def _layout(model: type[models.Model]) -> _Layout:
    fields = model._meta.concrete_fields
    makers = {field.attname: field.default for field in fields if field.has_default() and callable(field.default)}
    defaults = {field.attname: None if field.attname in makers else field.get_default() for field in fields}
    keys = [(field.name, field.attname) for field in fields if field.is_relation]
    return _Layout({**defaults, "_state": None}, [*makers.items()], keys)


def encode_columns(rows: Sequence[models.Model], but: Collection[str] = ()) -> Columns:
    """Do ahead most of the work of `insert_rows`. Only the fields named in `but` may change afterwards."""
    connection, fields = connections[DEFAULT_DB_ALIAS], rows[0]._meta.concrete_fields if rows else ()
    return {field.name: _column(field, rows, connection) for field in fields if field.name not in but}


def insert_rows(rows: Sequence[models.Model], encoded: Columns | None = None) -> None:
    """Insert rows of one model with a single statement. Keys that the database assigns are not read back.

    `bulk_create` compiles an SQL expression per value, which costs a fleet run about as much as parsing its units,
    and does so while the write locks are held.
    """
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    table, encoded = quote(meta.db_table), encoded or {}
    values = [encoded.get(field.name) or _column(field, rows, connection) for field in fields]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as stream:
                for each in zip(*values, strict=True):
                    stream.write_row(each)
        else:
            marks = [*map(_mark, values)]
            bound = zip(*(each for each, mark in zip(values, marks, strict=True) if mark == "%s"), strict=True)
            cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({', '.join(marks)})", list(bound))  # noqa: S608
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def replace_rows(rows: Sequence[models.Model]) -> None:
    """Insert rows of one model, each in place of any that has its key. All must fit in one statement."""
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields, quote = meta.concrete_fields, connection.ops.quote_name
    names, key = [quote(str(field.column)) for field in fields], quote(str(meta.pk.column))
    insert = f"INSERT INTO {quote(meta.db_table)} ({', '.join(names)})"
    update = f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in names if n != key)}"
    columns = [_column(field, rows, connection) for field in fields]
    if connection.vendor == "postgresql":
        arrays = ", ".join(f"%b::{field.db_type(connection)}[]" for field in fields)
        with connection.binding_cursor() as cursor:  # type: ignore[attr-defined]
            cursor.execute(f"{insert} SELECT * FROM unnest({arrays}) {update}", columns)  # noqa: S608
    else:
        with connection.cursor() as cursor:
            marks = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"{insert} VALUES ({marks}) {update}", list(zip(*columns, strict=True)))


def update_rows(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    """Store these fields of rows of one model. `bulk_update` would compile a CASE with a branch for each value."""
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields: list[Any] = [*map(meta.get_field, names), meta.pk]
    *columns, key = (f"{connection.ops.quote_name(field.column)} = %s" for field in fields)
    values = list(zip(*(_column(field, rows, connection) for field in fields), strict=True))
    with connection.cursor() as cursor:
        table = connection.ops.quote_name(meta.db_table)
        cursor.executemany(f"UPDATE {table} SET {', '.join(columns)} WHERE {key}", values)  # noqa: S608


def _mark(column: list[Any]) -> str:
    """Python's `sqlite3` is slow to bind None and booleans, so a column that holds just one of those is spelled out."""
    first = column[0]
    if (first is None or type(first) is bool) and column.count(first) == len(column):
        return "NULL" if first is None else str(int(first))
    return "%s"


def _column(field: Any, rows: Sequence[models.Model], connection: Any) -> list[Any]:
    # Reading a key as an attribute would call its descriptor.
    values = [*map(itemgetter("frame" if type(field) is RevisionTextField else field.attname), map(_attributes, rows))]
    if type(field) in _AS_THEY_ARE:
        return values
    if isinstance(field, JSONTextField):
        if values[0] in ([], {}) and values.count(values[0]) == len(values):
            return [field.get_prep_value(values[0])] * len(values)
        return [*map(field.get_prep_value, values)]
    field = field.target_field if field.is_relation else field
    # A batch repeats the same run, author, space and time in every row.
    if all(map(is_, values, repeat(values[0]))):
        return [_bindable(field.get_db_prep_value(values[0], connection))] * len(values)
    if isinstance(field, IdField) and {*map(type, values)} == {UUID}:
        spell = bytearray if connection.vendor == "sqlite" else bytes.hex
        return [spell(each.int.to_bytes(16)) for each in values]
    return [_bindable(field.get_db_prep_value(value, connection)) for value in values]


def _bindable(value: Any) -> Any:
    """The drivers are slow with IDs: `sqlite3` binds a bytearray three times faster than bytes, and psycopg a text."""
    return bytearray(value) if type(value) is bytes else value.hex if type(value) is UUID else value
