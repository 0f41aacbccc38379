"""Organizations and their members."""

from django.db import models
from django.utils import timezone

from units.models.base import NAME_LENGTH, SLUG_LENGTH, Record
from units.models.role import MEMBER_ROLES, Role
from units.models.user import User


class Organization(Record):
    """The tenant."""

    slug = models.CharField(max_length=SLUG_LENGTH, unique=True)
    display_name = models.CharField(max_length=NAME_LENGTH, blank=True)

    def __str__(self) -> str:
        return self.slug


class Membership(models.Model):
    """A user's role in an organization."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=[(role.value, role.label) for role in MEMBER_ROLES])
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["organization", "user"], name="one_membership_per_user"),
            models.CheckConstraint(condition=~models.Q(role=Role.NONE.value), name="membership_has_a_role"),
        )

    def __str__(self) -> str:
        return f"{self.user} in {self.organization}"
