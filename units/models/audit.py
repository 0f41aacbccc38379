"""The audit log."""

from django.db import models
from django.utils import timezone

from units.models.actor import Attributed
from units.models.base import JSONTextField
from units.models.organization import Organization
from units.models.space import Space
from units.models.unit import Unit


class AuditEvent(Attributed):
    """Who did what, written in the same transaction as the deed. It never holds config text or arguments."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+", db_index=False)
    action = models.CharField(max_length=64, help_text="Such as `revision.create`.")
    space = models.ForeignKey(Space, models.PROTECT, null=True, related_name="+")
    unit = models.ForeignKey(Unit, models.PROTECT, null=True, related_name="+")
    details = JSONTextField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = (models.Index(fields=["organization", "-id"], name="audit_newest_first"),)

    def __str__(self) -> str:
        return self.action
