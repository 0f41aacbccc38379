"""Events: what webhooks, mail and polling scripts are told."""

from django.db import models
from django.utils import timezone

from units.models.actor import Attributed
from units.models.base import IdField, JSONTextField, ordered_id
from units.models.organization import Organization
from units.models.space import Space, SpaceQuerySet


class EventType(models.TextChoices):
    REVIEW_REQUESTED = "review.requested", "A change waits for approval"
    CHANGES_REQUESTED = "review.changes_requested", "A reviewer asked for changes"
    COMMENT_CREATED = "comment.created", "Someone commented"
    CHANGE_SET_OPENED = "changeset.opened", "A change set was opened"
    CHANGE_SET_APPROVED = "changeset.approved", "A change set was approved"
    CHANGE_SET_MERGED = "changeset.merged", "A change set was merged"
    CHANGE_SET_CLOSED = "changeset.closed", "A change set was closed without a merge"
    REVISION_CREATED = "revision.created", "Units got new revisions"
    REVISION_APPROVED = "revision.approved", "Revisions were approved"
    GATE_CLOSED = "gate.closed", "A failed check, a conflict or a reviewer holds a change back"
    RUN_FAILED = "run.failed", "A run failed"
    RELEASE_LIVE = "release.live", "A release went live"
    RELEASE_FAILED = "release.failed", "A release failed"
    RELEASE_HEALTHY = "release.healthy", "A release became healthy"
    RELEASE_DEGRADED = "release.degraded", "A release became degraded"
    DRIFT_FOUND = "drift.found", "What is live has drifted"


class Event(Attributed):
    """Written in the transaction of its cause. It holds names and numbers, never config values or error texts."""

    id = IdField(primary_key=True, default=ordered_id, editable=False)
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+", db_index=False)
    type = models.CharField(max_length=32)
    details = JSONTextField(default=dict, help_text="Under their REST names. Whoever sees the event sees all of these.")
    position = models.PositiveBigIntegerField(null=True, help_text="Its place for pollers, given once it is committed.")
    created_at = models.DateTimeField(default=timezone.now)
    # Most events concern one space. Such a one may hold its part itself, and then has no `parts`.
    space = models.ForeignKey(Space, models.PROTECT, null=True, related_name="+", db_index=False)
    share = JSONTextField(default=list, help_text="The `unit_count`, `units` and `gates` of its part in `space`.")

    class Meta:
        indexes = (models.Index(fields=["organization"], condition=models.Q(position=None), name="events_to_number"),)
        constraints = (models.UniqueConstraint(fields=["organization", "position"], name="one_event_per_position"),)

    def __str__(self) -> str:
        return self.type

    @property
    def own_parts(self) -> list["EventPart"]:
        """The part that it holds itself, if any, as a row that is not stored."""
        if self.space is None:
            return []
        unit_count, units, gates = self.share
        return [EventPart(event=self, space=self.space, unit_count=unit_count, units=units, gates=gates)]

    @property
    def spaces(self) -> SpaceQuerySet:
        if self.space_id:
            return Space.objects.filter(pk=self.space_id)
        return Space.objects.filter(pk__in=self.parts.values("space"))


class EventPart(models.Model):
    """An event's share in one space. Each reader gets only the parts in the spaces that they may see."""

    event = models.ForeignKey(Event, models.CASCADE, related_name="parts")
    space = models.ForeignKey(Space, models.PROTECT, related_name="+", db_index=False)
    unit_count = models.PositiveIntegerField(default=0)
    units = JSONTextField(default=list, help_text="The first few, each a slug and a revision number or null.")
    gates = JSONTextField(default=list, help_text="The names of those that closed here.")

    def __str__(self) -> str:
        return f"{self.event} in {self.space}"


class EventFragment(Attributed):
    """What one piece of a run or a bulk action adds to the event that is written when all of it has ended."""

    occasion = IdField(db_index=True, help_text="The run's ID, or one made up for the action.")
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+", db_index=False)
    type = models.CharField(max_length=32)
    created_at = models.DateTimeField(default=timezone.now)
    details = JSONTextField(default=dict)
    places = JSONTextField(default=list)

    def __str__(self) -> str:
        return self.type
