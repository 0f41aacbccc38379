"""Organizations and their members."""

from typing import Self

from django.db import models
from django.utils import timezone

from units.models.actor import Actor
from units.models.base import NAME_LENGTH, SLUG_LENGTH, Record
from units.models.held_role import HeldRole
from units.models.role import MEMBER_ROLES, Role
from units.models.user import User


class OrganizationQuerySet(models.QuerySet["Organization"]):
    def open_to(self, actor: Actor, role: Role = Role.VIEWER) -> Self:
        """The organizations where the actor holds at least `role`, each with the role held as `actor_role`."""
        return self.with_role_of(actor).filter(models.Q(actor_role__in=role.and_above()))

    def with_role_of(self, actor: Actor) -> Self:
        """Leaves none out. For a single row, whose role `open_to` would have the database work out twice."""
        return self.annotate(actor_role=HeldRole(user=actor.user_id, organization="pk", token=actor.token))


class Organization(Record):
    """The tenant."""

    slug = models.CharField(max_length=SLUG_LENGTH, unique=True)
    display_name = models.CharField(max_length=NAME_LENGTH, blank=True)

    objects = OrganizationQuerySet.as_manager()

    def __str__(self) -> str:
        return self.slug


class MembershipQuerySet(models.QuerySet["Membership"]):
    def holding(self, role: Role = Role.VIEWER) -> Self:
        """Those with at least `role` in the organization, by themselves or through a group, each with `held_role`."""
        held = HeldRole(user=models.F("user"), organization="organization")
        return self.annotate(held_role=held).filter(models.Q(held_role__in=role.and_above()))


class Membership(models.Model):
    """A user's own role in an organization. Their groups can raise it."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=[(role.value, role.label) for role in MEMBER_ROLES])
    by_sign_on = models.BooleanField(default=False, help_text="Sign-on added them for a group, and may remove them.")
    created_at = models.DateTimeField(default=timezone.now)

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["organization", "user"], name="one_membership_per_user"),
            models.CheckConstraint(condition=~models.Q(role=Role.NONE.value), name="membership_has_a_role"),
        )

    def __str__(self) -> str:
        return f"{self.user} in {self.organization}"
