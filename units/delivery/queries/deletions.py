"""The change sets that deleted units."""

from uuid import UUID

from django.db.models import QuerySet

from units.models import ChangeSetStatus, Item, ItemAction
from units.models.sql import AmongIds


def merged_deletions(unit_ids: list[UUID]) -> QuerySet[Item]:
    merged = Item.objects.filter(action=ItemAction.DELETE, change_set__status=ChangeSetStatus.MERGED)
    return merged.filter(AmongIds("unit", unit_ids))
