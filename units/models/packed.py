"""Columns that are stored compressed, and read as if they were not.

SQL cannot look into them. A query that tries, with a lookup, `Length`, `Cast` or an ordering, fails instead of
giving a wrong answer.
"""

import json
import logging
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn
from uuid import UUID

from django.db import models
from django.db.models.expressions import Col
from django.db.models.query_utils import DeferredAttribute

from functions.text.encoding import content_hash
from units.models import frames
from units.models.base import AnyField, JSONTextField
from units.models.errors import Damaged
from units.models.sql import IdText

logger = logging.getLogger(__name__)

PACKED_JSON = "~"  # No JSON begins with it.
SHORTEST_PACKED_JSON = 100


class Frame(str):
    """What the column of a revision's text holds."""

    __slots__ = ()


class Unreadable:
    """Stands in for a damaged value, and raises on any use. So a query for many rows fails only for that one."""

    def __init__(self, describe: Callable[[], Damaged]) -> None:
        self._describe = describe

    def refuse(self, *_: object) -> NoReturn:
        damage = self._describe()
        logger.error("%s", damage.named)
        raise damage

    __getattr__ = __str__ = __len__ = __iter__ = __getitem__ = __contains__ = __add__ = __radd__ = refuse
    __eq__ = __hash__ = refuse


class _SoundAttribute(DeferredAttribute):
    """Never hands an `Unreadable` on."""

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        # Django's own look-up is needed only to load a column that was deferred.
        if instance is None or (value := vars(instance).get(self.field.attname)) is None:
            value = super().__get__(instance, cls)
        if type(value) is Unreadable:
            self.field.refuse(instance, value)  # type: ignore[attr-defined]
        return value

    def __set__(self, instance: models.Model, value: object) -> None:
        instance.__dict__[self.field.attname] = value


class _PackedColumn(Col):
    """Django calls `select_format` only for what a query returns. Anywhere else, the column has a name that fails."""

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return f"{self.target.column}_is_packed_so_sql_cannot_read_it", []

    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        table = compiler.quote_name_unless_alias(self.alias)
        return self.target.selected(table, compiler.connection.vendor), []  # type: ignore[attr-defined]


class Stored(models.Func):
    """A text column as it is stored, packed or not."""

    output_field = models.TextField()

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        return Col.as_sql(self.get_source_expressions()[0], compiler, connection)


class PackedField(AnyField):
    """Redaction reads every row of such a column, since SQL cannot search it."""

    descriptor_class = _SoundAttribute

    def get_internal_type(self) -> str:
        return "TextField"

    def get_col(self, alias: str, output_field: Any = None) -> Col:
        return _PackedColumn(alias, self, output_field)

    def selected(self, table: str, vendor: str) -> str:
        """The SQL whose value `from_db_value` reads."""
        return f'{table}."{self.column}"'

    def refuse(self, row: models.Model, value: Unreadable) -> NoReturn:
        value.refuse()


class PackedJSONField(PackedField, JSONTextField):
    """It also reads what a `JSONTextField` stored."""

    def get_prep_value(self, value: Any) -> str:
        text = super().get_prep_value(value)
        return text if len(text) < SHORTEST_PACKED_JSON else PACKED_JSON + frames.pack_json(text.encode())

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value is None:
            return None
        try:
            return json.loads(frames.unpack_json(value[1:]) if value.startswith(PACKED_JSON) else value)
        except (frames.BrokenFrame, ValueError):
            return Unreadable(partial(self._damage, f"A {self.model._meta.verbose_name}", None))

    def refuse(self, row: models.Model, value: Unreadable) -> NoReturn:
        space_id = row.unit.space_id if hasattr(row, "unit") else None
        Unreadable(partial(self._damage, str(row), space_id)).refuse()

    def _damage(self, record: str, space_id: UUID | None) -> Damaged:
        return Damaged(f"{record} is damaged: its {self.verbose_name} cannot be read.", space_id)


class RevisionTextField(PackedField):
    """A frame that stands alone, one that rests on such a keyframe, or plain text from an earlier release.

    One query fetches it with its keyframe, and each read checks it against the revision's hash.
    """

    def selected(self, table: str, vendor: str) -> str:
        pk = IdText.templates[vendor].format(f"{table}.id")
        return f"({pk} || ':' || {text_sql(table)})"

    def from_db_value(self, value: str | None, *_: object) -> str | Unreadable | None:
        if value is None:
            return None
        pk, _colon, stored = value.partition(":")
        try:
            return read_text(stored)
        except frames.BrokenFrame:
            return Unreadable(partial(self._damage, pk))

    def get_prep_value(self, value: Any) -> str:
        if not isinstance(value, Frame):
            raise TypeError("A revision's text is packed, so SQL can neither compare it with plain text nor set it.")
        return str(value)

    def _damage(self, pk: str) -> Damaged:
        names = ("number", "unit__space", "unit__space__slug", "unit__slug", "content_hash")
        number, space_id, space, unit, checksum = self.model._base_manager.values_list(*names).get(pk=pk)
        named = f"Revision {number} of {space}/{unit} is damaged: its stored text does not match its hash, {checksum}."
        return Damaged(named, space_id)


def text_sql(table: str) -> str:
    """SQL for all that `read_text` needs of a row of revisions: `HASH:KEYFRAME:STORED`.

    KEYFRAME is the frame that it rests on, `=` if it is a keyframe itself, `-` if it is plain, and `?` if that is lost.
    """
    keyframe = (
        f"CASE WHEN {table}.keyframe IS NULL THEN '-' WHEN {table}.keyframe = {table}.number THEN '=' "  # noqa: S608
        "ELSE COALESCE((SELECT keyframes.text FROM units_revision keyframes "
        f"WHERE keyframes.unit_id = {table}.unit_id AND keyframes.number = {table}.keyframe), '?') END"
    )
    return f"({table}.content_hash || ':' || {keyframe} || ':' || {table}.text)"


def read_text(value: str) -> str:
    """Raises BrokenFrame unless the text matches its hash."""
    checksum, keyframe, text = value.split(":", 2)
    if keyframe != "-":
        data = (
            frames.unpack_keyframe(text) if keyframe == "=" else frames.unpack(text, frames.unpack_keyframe(keyframe))
        )
        text = data.decode(errors="replace")
    if str(content_hash(text)) != checksum:
        raise frames.BrokenFrame
    return text
