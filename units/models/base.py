"""Fields and bases that several models share."""

import json
import uuid
from collections.abc import Collection
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

import uuid_utils
from django.db import models
from django.db.models.base import ModelState
from django.utils import timezone
from typing_extensions import TypeVar
from uuid_utils.compat import uuid7

from functions.values import compact_json

SLUG_LENGTH = 128
NAME_LENGTH = 255

_EMPTY: dict[type, str] = {list: "[]", dict: "{}"}  # most values are, and starting the encoder costs more than a row

_Set_contra = TypeVar("_Set_contra", contravariant=True, default=str | uuid.UUID)
_Get_co = TypeVar("_Get_co", covariant=True, default=uuid.UUID)

if TYPE_CHECKING:
    AnyField = models.Field[Any, Any]
else:
    AnyField = models.Field


class JSONTextField(AnyField):
    """JSON kept as text, because jsonb refuses NUL escapes and reorders keys, and engine output has both."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str:
        if not value and (empty := _EMPTY.get(type(value))):
            return empty
        return compact_json(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else [] if value == "[]" else {} if value == "{}" else json.loads(value)


class IdField(models.UUIDField[_Set_contra, _Get_co]):
    """A UUID that SQLite stores as its 16 bytes. As 32 digits, IDs would be over half of what a small change adds.

    A plain `UUIDField` or `Value` would be sent as digits and match nothing, so give a `Value` this field.
    """

    def to_python(self, value: Any) -> Any:
        """Django hands back the column as it is stored when it prefetches a many-to-many relation."""
        return uuid.UUID(bytes=value) if isinstance(value, bytes) else super().to_python(value)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        if value is not None and not isinstance(value, uuid.UUID):
            value = self.to_python(value)
        return value if value is None or connection.vendor != "sqlite" else value.bytes


def where_set(field: str, name: str) -> models.Index:
    """An index for a key that is null in most rows, and that is only ever searched for a value."""
    return models.Index(fields=[field], condition=models.Q(**{f"{field}__isnull": False}), name=name)


def ordered_id() -> uuid.UUID:
    """A version 7 UUID. Rows made together lie together in each index on it, so a batch dirties few pages."""
    return uuid7()


def ordered_id_text() -> str:
    return str(uuid_utils.uuid7())


class Record(models.Model):
    """A row whose identity is shown to users."""

    id = IdField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    # Django's own finds the key's name again at each use, and a fleet run uses it twenty times for each unit.
    pk = property(attrgetter("id"), models.Model.pk.fset)

    class Meta:
        abstract = True

    @classmethod
    def from_db(  # type: ignore[override]  # The stubs have a parameter of a later Django.
        cls, db: str | None, field_names: Collection[str], values: Collection[Any]
    ) -> Self:
        """Skips `__init__`, which looks for defaults and sends signals. A loaded row needs neither."""
        row, state = cls.__new__(cls), ModelState()
        state.adding, state.db = False, db
        vars(row).update(zip(field_names, values, strict=True), _state=state)
        return row


class LabelledRecord(Record):
    """A named, labelled record whose deletion can be undone."""

    slug = models.CharField(max_length=SLUG_LENGTH)
    display_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    labels = models.JSONField(default=dict, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.slug
