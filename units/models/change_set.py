"""Change sets, and the proposed texts that they hold."""

from django.db import models
from django.utils import timezone

from units.models.actor import Attributed
from units.models.base import NAME_LENGTH, SLUG_LENGTH, IdField, JSONTextField, Record
from units.models.organization import Organization
from units.models.revision import Revision, RevisionSource
from units.models.space import Space
from units.models.unit import Unit
from units.models.user import User


class ChangeSetStatus(models.TextChoices):
    OPEN = "Open"
    MERGED = "Merged"
    CLOSED = "Closed"


class ItemAction(models.TextChoices):
    UPDATE = "Update"
    CREATE = "Create"
    DELETE = "Delete"


class ChangeSet(Record, Attributed):
    """Proposed texts for any number of units, which touch no head until it is merged. Its actor is its maker."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="change_sets", db_index=False)
    number = models.PositiveIntegerField()
    title = models.CharField(max_length=NAME_LENGTH)
    description = models.TextField(blank=True)
    status = models.CharField(max_length=16, choices=ChangeSetStatus.choices, default=ChangeSetStatus.OPEN)
    spaces = models.ManyToManyField(Space, related_name="change_sets", help_text="Those of its items.")
    reverts = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="reverted_by")
    merge_run = models.ForeignKey(
        "units.Run", models.PROTECT, null=True, blank=True, related_name="+", help_text="The latest that was asked for."
    )
    updated_at = models.DateTimeField(default=timezone.now)
    merged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = (models.Index(fields=["status", "organization"], name="change_sets_by_status"),)
        constraints = (models.UniqueConstraint(fields=["organization", "number"], name="one_change_set_per_number"),)

    def __str__(self) -> str:
        return f"change set {self.number}"

    @property
    def is_open(self) -> bool:
        return self.status == ChangeSetStatus.OPEN


class Item(models.Model):
    """What a change set would do to one unit. A change replaces the row, so refer to an item by its `unit_key`.

    A Create that has a `unit` before the merge brings that deleted unit back.
    """

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="items", db_index=False)
    space = models.ForeignKey(Space, models.PROTECT, related_name="+", db_index=False)
    unit = models.ForeignKey(Unit, models.PROTECT, null=True, related_name="items", help_text="Null until it exists.")
    unit_key = IdField(help_text="The ID that the unit has, or will have.")
    slug = models.CharField(max_length=SLUG_LENGTH)
    toolchain = models.CharField(max_length=64)
    target = models.ForeignKey("units.Target", models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=16, choices=ItemAction.choices)
    base = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+", db_index=False)
    base_number = models.PositiveIntegerField(help_text="0 for a new unit.")
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False, help_text="Of its revision.")
    source = models.CharField(max_length=32, choices=RevisionSource.choices)
    encoding = models.CharField(max_length=32)
    digest = models.CharField(max_length=64, help_text="Of its action, base, text, name, target, path and labels.")
    text_digest = models.CharField(max_length=64)
    triggers_digest = models.CharField(max_length=64, blank=True, help_text="Of the triggers that have run on it.")
    approvers_digest = models.CharField(
        max_length=64, blank=True, help_text="Of the approvers that its triggers were told of, if any can read them."
    )
    passed = models.BooleanField(null=True, help_text="Whether it passed all triggers but warnings; null without any.")
    conflicted = models.BooleanField(default=False)
    redacted = models.BooleanField(default=False, help_text="The text holds the marker of a redacted value.")
    kind = models.CharField(max_length=32, blank=True, help_text="The kind of run whose hooks store `extra`.")
    group = models.CharField(max_length=32, blank=True, help_text="Equal for units that get the same change.")
    added_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now, help_text="When its digest last changed.")
    contributors = JSONTextField(default=list, help_text="The sorted IDs of the users whose doing it adds to its base.")
    summary = models.TextField(blank=True, help_text="The group's change, in words.")
    description = models.TextField(blank=True, help_text="For its revision, in place of the change set's title.")
    details = JSONTextField(default=dict, help_text="For its revision.")
    # The large columns come last, so that SQLite need not page through them to reach the others.
    record = JSONTextField(default=dict, help_text="The unit's display name, labels, annotations and upstream.")
    conflicts = JSONTextField(default=list, help_text="The open ones, each with an ID and where it came From.")
    extra = JSONTextField(default=dict, help_text="What changes besides the text, such as a clone's base.")
    trigger_results = JSONTextField(default=list)
    diff = models.TextField(blank=True, help_text="From its base.")
    text = models.TextField(blank=True, help_text="As it would be written, after the triggers. Empty for a Delete.")
    proposal = JSONTextField(default=dict, help_text="The revisions to be. Emptied by the merge.")

    class Meta:
        indexes = (
            models.Index(fields=["change_set", "space", "slug"], name="items_by_name"),
            models.Index(fields=["change_set", "group"], name="items_by_group"),
        )
        constraints = (models.UniqueConstraint(fields=["change_set", "unit_key"], name="one_item_per_unit"),)

    def __str__(self) -> str:
        return self.full_name

    @property
    def full_name(self) -> str:
        return f"{self.space.slug}/{self.slug}"

    @property
    def annotation_changes(self) -> dict[str, dict[str, str | None]]:
        """What it does to the annotations of a unit that exists, such as its path: by name, From and To."""
        changes: dict[str, dict[str, str | None]] = self.record.get("changes", {})
        return changes

    @property
    def new_annotations(self) -> dict[str, str | None]:
        """None takes one away."""
        return {name: change["To"] for name, change in self.annotation_changes.items()}


class PastItem(models.Model):
    """An item as it was until it was changed or removed, for showing what has changed since someone looked."""

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="past_items")
    space = models.ForeignKey(Space, models.PROTECT, related_name="+", db_index=False)
    unit_key = IdField()
    slug = models.CharField(max_length=SLUG_LENGTH)
    action = models.CharField(max_length=16, choices=ItemAction.choices)
    since = models.DateTimeField()
    until = models.DateTimeField()
    text = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.slug} until {self.until}"
