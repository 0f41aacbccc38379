"""Approvals."""

from django.db import models
from django.utils import timezone

from units.models.revision import Revision
from units.models.user import User


class ApprovalManager(models.Manager["Approval"]):
    def get_queryset(self) -> models.QuerySet["Approval"]:
        # An approval is never shown without its user's name.
        return super().get_queryset().select_related("user")


class Approval(models.Model):
    """One user's approval of one revision. Withdrawing removes the row; the audit log keeps both events."""

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ApprovalManager()

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=["revision", "user"], name="one_approval_per_user"),)

    def __str__(self) -> str:
        return f"{self.user} approves {self.revision}"
