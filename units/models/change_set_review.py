"""What reviewers say about a change set, and what they have seen of it."""

from django.db import models
from django.utils import timezone

from units.models.base import SLUG_LENGTH, IdField
from units.models.change_set import ChangeSet
from units.models.space import Space
from units.models.user import User


class Stance(models.TextChoices):
    APPROVE = "Approve"
    REQUEST_CHANGES = "RequestChanges"


class Review(models.Model):
    """One approver's verdict on a change set's items in one space. Withdrawing or voiding removes the row."""

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="reviews", db_index=False)
    space = models.ForeignKey(Space, models.PROTECT, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    stance = models.CharField(max_length=16, choices=Stance.choices)
    digest = models.CharField(max_length=64, help_text="Of the space's items. An approval counts for no other.")
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=["change_set", "space", "user"], name="one_review_per_space"),)

    def __str__(self) -> str:
        return f"{self.user} on {self.change_set}"


class Remark(models.Model):
    """A comment on a change set, on one of its items or on a line. A reply has the place of its thread."""

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="remarks")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    reply_to = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="replies", help_text="The first of its thread."
    )
    space = models.ForeignKey(Space, models.PROTECT, null=True, related_name="+", db_index=False)
    unit_key = IdField(null=True)
    slug = models.CharField(max_length=SLUG_LENGTH, blank=True)
    line = models.PositiveIntegerField(null=True, help_text="In the item's text as it was, from 1.")
    text_digest = models.CharField(max_length=64, blank=True, help_text="Of that text.")
    stance = models.CharField(max_length=16, choices=Stance.choices, blank=True, help_text="The verdict it came with.")
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)
    deleted = models.BooleanField(default=False, help_text="Emptied by its writer, and kept for its replies.")
    quote = models.TextField(blank=True, help_text="The line as it was.")
    text = models.TextField(blank=True)

    outdated: bool  # its item's text has changed since, or the item is gone; set by `list_remarks`

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.user} on {self.change_set}"


class Viewed(models.Model):
    """A reviewer's mark on an item. It names the item by its digest, so it lapses when the item changes."""

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="viewed", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["change_set", "user", "digest"], name="one_mark_per_item"),)

    def __str__(self) -> str:
        return f"{self.user} viewed {self.digest}"


class Look(models.Model):
    """When someone last saw a change set, and when they last saw it otherwise than that."""

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="looks", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    at = models.DateTimeField()
    before = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["change_set", "user"], name="one_look_per_user"),)

    def __str__(self) -> str:
        return f"{self.user} saw {self.change_set}"
