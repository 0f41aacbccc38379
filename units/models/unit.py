"""Units."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self
from uuid import UUID

from django.db import models

from units.models.actor import Actor
from units.models.base import IdField, JSONTextField, LabelledRecord, ordered_id, where_set
from units.models.role import Role
from units.models.space import Space
from units.models.sql import AmongIds

if TYPE_CHECKING:
    from units.models.revision import Revision

PRESENT = models.Q(deleted_at=None)


class UnitQuerySet(models.QuerySet["Unit"]):
    def undeleted(self) -> Self:
        return self.filter(deleted_at=None, space__deleted_at=None)

    def among(self, ids: Iterable[UUID | str]) -> Self:
        """As `pk__in`, but with one parameter however many they are, which is far cheaper to prepare."""
        return self.filter(AmongIds("pk", ids))

    def undeleted_among(self, ids: Iterable[UUID | str]) -> Self:
        """`undeleted` and `among`, in words that leave the database no other way than by key.

        Until it has statistics, PostgreSQL takes an index of undeleted units to be tiny, and reads all of it.
        """
        gone = Space.objects.filter(pk=models.OuterRef("space"), deleted_at__isnull=False)
        return self.among(ids).filter(models.Case(models.When(PRESENT, then=True), default=False), ~models.Exists(gone))

    def open_to(self, actor: Actor, role: Role = Role.VIEWER) -> Self:
        return self.filter(space__in=Space.objects.open_to(actor, role).values("pk"))

    def lock(self) -> dict[UUID, int]:
        """Lock these units until the transaction ends, and return their head numbers."""
        return dict(self.locking())

    def locking(self) -> "models.QuerySet[Unit, tuple[UUID, int]]":
        """The query of `lock`. All writers lock in the same order, so they cannot deadlock."""
        return self.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk", "head_number")


class Unit(LabelledRecord):
    """One config text in one toolchain. The text itself is on the revisions."""

    id = IdField(primary_key=True, default=ordered_id, editable=False)
    space = models.ForeignKey(Space, models.PROTECT, related_name="units")
    toolchain = models.CharField(max_length=64)
    annotations = models.JSONField(default=dict, blank=True)
    # Null only inside the transaction that creates the unit. Read it through `head`.
    head_revision = models.ForeignKey("units.Revision", models.PROTECT, null=True, related_name="+", db_index=False)
    head_number = models.PositiveIntegerField(default=0)
    upstream = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="clones", db_index=False)
    upstream_revision_number = models.PositiveIntegerField(default=0, help_text="The one last taken; 0 if no clone.")
    upstream_pins = JSONTextField(default=list, help_text="Local overrides that upstream has come to agree with.")
    target = models.ForeignKey(
        "units.Target", models.PROTECT, null=True, blank=True, related_name="units", db_index=False
    )
    is_live = models.BooleanField(default=False, help_text="Something of it exists on its target, or may.")
    live_revision_number = models.PositiveIntegerField(default=0, help_text="The one last applied in full; 0 if none.")
    drifted = models.BooleanField(default=False)
    state_serial = models.PositiveIntegerField(default=0, help_text="Goes up whenever earlier plans stop holding.")

    head_projection = ""  # of the head that was loaded, if `with_head_projections` loaded it

    objects = UnitQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(fields=["updated_at", "id"], condition=PRESENT, name="units_by_change"),
            models.Index(fields=["created_at", "id"], condition=PRESENT, name="units_by_age"),
            models.Index(fields=["space", "slug"], condition=~PRESENT, name="deleted_units"),
            # Not limited to PRESENT: for a query that said so, SQLite would pick one of the indexes above.
            models.Index(fields=["space", "slug"], condition=models.Q(drifted=True), name="drifted_units"),
            where_set("upstream", "units_by_upstream"),
            where_set("target", "units_by_target"),
        )
        constraints = (
            models.UniqueConstraint(
                fields=["space", "slug"], condition=models.Q(deleted_at=None), name="one_live_unit_per_slug"
            ),
        )

    @property
    def full_name(self) -> str:
        return f"{self.space.slug}/{self.slug}"

    @property
    def visible_upstream(self) -> "Unit | None":
        """The upstream, or None if the viewer cannot read it. `with_upstream` sets the viewer."""
        return self.upstream if getattr(self, "reads_upstream", False) else None

    @property
    def upgrade_available(self) -> bool:
        upstream = self.visible_upstream
        return upstream is not None and upstream.head_number > self.upstream_revision_number

    @property
    def head(self) -> "Revision":
        # A fleet run asks many times for each unit, and Django's descriptor takes three calls to look in this cache.
        if (revision := self._state.fields_cache.get("head_revision") or self.head_revision) is None:
            raise LookupError(f"Unit {self.pk} has no revision.")
        return revision
