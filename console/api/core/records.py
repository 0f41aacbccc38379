"""The fields that spaces and units have in common."""

from rest_framework import serializers

from console.api.core.fields import Shape, Text, TextMap, Uuid
from console.api.core.paging import PageQuery
from units.common.sorting import RECORD_SORTS


class LabelledRecord(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    DisplayName = Text(source="display_name")
    Labels = TextMap(source="labels")
    CreatedAt = serializers.DateTimeField(source="created_at")
    UpdatedAt = serializers.DateTimeField(source="updated_at")
    DeletedAt = serializers.DateTimeField(source="deleted_at", allow_null=True)


class RecordChanges(Shape):
    Slug = Text(source="slug", required=False)
    DisplayName = Text(source="display_name", required=False)
    Labels = TextMap(source="labels", required=False, help_text="The whole set of labels.")


class Undeletion(Shape):
    ID = Uuid(required=False, help_text="Which one, if several had this slug. The default is the last one deleted.")
    Slug = Text(required=False, help_text="A new slug, for when the old one has been taken.")


class RecordsQuery(PageQuery):
    deleted = serializers.BooleanField(default=False, help_text="List the deleted ones instead.")
    sort = serializers.ChoiceField(list(RECORD_SORTS), default="name", help_text="A leading minus reverses the order.")
