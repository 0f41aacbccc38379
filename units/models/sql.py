"""SQL that means the same on SQLite and PostgreSQL, where Django's own lookups do not.

Its JSON lookups read a key of digits as an index, and its `in` takes a parameter for each member.
"""

import json
from collections.abc import Iterable
from typing import Any, ClassVar
from uuid import UUID

from django.db import connection
from django.db.models import BooleanField, Func, IntegerField, TextField, Value


class _PerDatabase(Func):
    """`templates` has the SQL for each database. Each argument appears once, in order, as `{}`."""

    templates: ClassVar[dict[str, str]]

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        compiled = [compiler.compile(argument) for argument in self.get_source_expressions()]
        sql = self.templates[connection.vendor].format(*(text for text, _ in compiled))
        return sql, tuple(parameter for _, parameters in compiled for parameter in parameters)


class MapEntry(_PerDatabase):
    """The text under a key of a JSON map, or null."""

    output_field = TextField()
    templates: ClassVar = {
        "sqlite": "(SELECT value FROM json_each({}) WHERE key = {})",
        "postgresql": "({} ->> {}::text)",
    }


class MapSize(_PerDatabase):
    output_field = IntegerField()
    templates: ClassVar = {
        "sqlite": "(SELECT COUNT(*) FROM json_each({}))",
        "postgresql": "(SELECT COUNT(*) FROM jsonb_object_keys({}))",
    }


class MapWithin(_PerDatabase):
    """Each entry of the first map of texts is in the second too."""

    output_field = BooleanField()
    templates: ClassVar = {
        "sqlite": "(NOT EXISTS (SELECT key, value FROM json_each({}) EXCEPT SELECT key, value FROM json_each({})))",
        "postgresql": "({} <@ {})",
    }


class ByCodePoint(_PerDatabase):
    """Text that is ordered by code point, whatever the database's locale."""

    output_field = TextField()
    templates: ClassVar = {"sqlite": "{}", "postgresql": '({} COLLATE "C")'}


class AsciiLike(_PerDatabase):
    """LIKE in any case, for text and patterns that are both ASCII."""

    output_field = BooleanField()
    templates: ClassVar = {"sqlite": "({} LIKE {})", "postgresql": '({} COLLATE "C" ILIKE {})'}


class Unindexed(_PerDatabase):
    """A condition that SQLite may not search an index by, so that it reads the index that gives the order instead."""

    output_field = BooleanField()
    templates: ClassVar = {"sqlite": "(+({}))", "postgresql": "({})"}


class AmongTexts(_PerDatabase):
    """Membership in a set of any size, which travels as a single parameter."""

    output_field = BooleanField()
    templates: ClassVar = {
        "sqlite": "({} IN (SELECT value FROM json_each({})))",
        "postgresql": "({} IN (SELECT json_array_elements_text({}::json)))",
    }

    def __init__(self, expression: Any, members: Iterable[str]) -> None:
        super().__init__(expression, Value(json.dumps(list(members))))


class IdText(_PerDatabase):
    """An ID as text that `UUID` and `AmongIds` read."""

    output_field = TextField()
    templates: ClassVar = {"sqlite": "lower(hex({}))", "postgresql": "({})::text"}


class AmongIds(_PerDatabase):
    """As `AmongTexts`, for an `IdField`. A member may also be an `IdText`."""

    output_field = BooleanField()
    templates: ClassVar = {
        # JSON cannot hold bytes, so the IDs come end to end. The list of zeros only numbers them.
        "sqlite": "({} IN (SELECT substr({}, key * 16 + 1, 16) FROM json_each("
        "'[' || rtrim(replace(hex(zeroblob(length({}) / 16)), '00', '0,'), ',') || ']')))",
        "postgresql": "({} = ANY(ARRAY(SELECT json_array_elements_text({}::json)::uuid)))",
    }

    def __init__(self, expression: Any, members: Iterable[UUID | str]) -> None:
        ids = Value(id_list(members))
        super().__init__(expression, *[ids] * (2 if connection.vendor == "sqlite" else 1))


def id_list(members: Iterable[UUID | str]) -> str | bytes:
    """The parameter of `AmongIds`."""
    digits = [member if isinstance(member, str) else member.hex for member in members]
    return bytes.fromhex("".join(digits).replace("-", "")) if connection.vendor == "sqlite" else json.dumps(digits)
