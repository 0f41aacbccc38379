"""The audit log."""

from django.db import models
from django.utils import timezone

from units.models.actor import Attributed
from units.models.base import JSONTextField
from units.models.organization import Organization
from units.models.space import Space
from units.models.token import Token
from units.models.unit import Unit
from units.models.user import User


class AuditEvent(Attributed):
    """Who did what, written in the same transaction as the deed. It never holds config text or arguments."""

    # No constraints: nothing that these name is ever deleted, and checking them costs more than storing the row.
    user = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False, db_column="actor_id", db_constraint=False
    )
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False)
    organization = models.ForeignKey(
        Organization, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    action = models.CharField(max_length=64, help_text="Such as `revision.create`.")
    space = models.ForeignKey(Space, models.PROTECT, null=True, related_name="+", db_constraint=False)
    unit = models.ForeignKey(Unit, models.PROTECT, null=True, related_name="+", db_constraint=False)
    details = JSONTextField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = (models.Index(fields=["organization", "-id"], name="audit_newest_first"),)

    def __str__(self) -> str:
        return self.action
