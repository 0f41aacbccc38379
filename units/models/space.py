"""Spaces, and who holds which role in them."""

from functools import cached_property
from typing import Self

from django.db import models

from units.models.actor import Actor
from units.models.base import LabelledRecord
from units.models.held_role import HeldRole
from units.models.organization import Membership, Organization
from units.models.role import Role
from units.models.token import Token
from units.models.user import User


class SpaceQuerySet(models.QuerySet["Space"]):
    def undeleted(self) -> Self:
        return self.filter(deleted_at=None)

    def lock(self) -> None:
        """Lock these spaces until the transaction ends. Spaces are locked before their units."""
        list(self.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk"))

    def open_to(self, actor: Actor, role: Role = Role.VIEWER) -> Self:
        """The spaces where the actor holds at least `role`, each with the role held as `actor_role`.

        Every permission on a space or its contents derives from this.
        """
        return self._held_by(actor.user_id, role, actor.token)

    def with_role_of(self, actor: Actor) -> Self:
        """Leaves none out. For a single row, whose role `open_to` would have the database work out twice."""
        return self._with_role(actor.user_id, actor.token)

    def reviewed_by(self, actor: Actor) -> Self:
        """The spaces where the actor may approve. A service account never may."""
        return self.none() if actor.is_service_account else self.open_to(actor, Role.APPROVER)

    def open_to_user(self, user: User | models.OuterRef, role: Role) -> Self:
        """As `open_to`, whatever token they use. An outer reference is written as from a subquery of this query."""
        return self._held_by(user.name if isinstance(user, models.OuterRef) else user.pk, role)  # type: ignore[attr-defined]

    def _held_by(self, user: object, role: Role, token: Token | None = None) -> Self:
        return self._with_role(user, token).filter(models.Q(actor_role__in=role.and_above()))

    def _with_role(self, user: object, token: Token | None) -> Self:
        return self.annotate(actor_role=HeldRole(user=user, organization="organization", space="pk", token=token))


class Space(LabelledRecord):
    """A group of units, usually an environment, with its approval policy."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="spaces")
    required_approvals = models.PositiveSmallIntegerField(default=0)
    allow_self_approval = models.BooleanField(default=False)
    gate_conflicts = models.BooleanField(default=False, help_text="An open conflict is a gate instead of a warning.")
    held = models.BooleanField(default=False, help_text="After a rollback: nothing ships automatically or in bulk.")
    upstream = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="downstreams")
    depth = models.PositiveIntegerField(default=0, help_text="How many spaces lie upstream of it.")
    default_target = models.ForeignKey("units.Target", models.SET_NULL, null=True, blank=True, related_name="+")
    # The promotion policy.
    automatic = models.BooleanField(default=False, help_text="Promote each release that goes live upstream.")
    require_healthy = models.BooleanField(default=False, help_text="Only once it is healthy there.")
    soak_seconds = models.PositiveIntegerField(default=0, help_text="Only once it has been there for so long.")
    auto_release = models.BooleanField(default=False, help_text="Release each promotion that is merged.")
    roll_back_when_degraded = models.BooleanField(default=False)

    objects = SpaceQuerySet.as_manager()

    viewer: Actor | None = None  # set by `get_space`

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["organization", "slug"], condition=models.Q(deleted_at=None), name="one_live_space_per_slug"
            ),
        )

    @property
    def visible_upstream(self) -> "Space | None":
        """The upstream, or None if it is deleted, the viewer cannot read it, or there is no viewer."""
        return self.upstream if self.reads_upstream else None

    # `list_spaces` loads these two with its rows. Few requests for a single space need them.
    @cached_property
    def reads_upstream(self) -> bool:
        if self.viewer is None or self.upstream_id is None:
            return False
        return Space.objects.undeleted().open_to(self.viewer).filter(pk=self.upstream_id).exists()

    @cached_property
    def unit_count(self) -> int:
        return self.units.filter(deleted_at=None).count()


class SpaceRole(models.Model):
    """Replaces a member's role within one space. It wins over their groups, and has no effect on admins."""

    space = models.ForeignKey(Space, models.CASCADE, related_name="role_overrides")
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="role_overrides")
    role = models.CharField(max_length=16, choices=Role.choices)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["space", "membership"], name="one_override_per_member"),)

    def __str__(self) -> str:
        return f"{self.membership.user} in {self.space}"
