"""Webhooks, and the deliveries that carry events to them and to people."""

from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from units.models.actor import Attributed
from units.models.base import SLUG_LENGTH, IdField, JSONTextField, Record, ordered_id
from units.models.event import Event
from units.models.organization import Organization
from units.models.space import Space
from units.models.user import User


class WebhookFormat(models.TextChoices):
    STANDARD = "Standard"
    SLACK = "Slack"


class Webhook(Record, Attributed):
    """An address that is told about events. Its actor saved it last, and it sends only while they are an admin."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="webhooks")
    slug = models.CharField(max_length=SLUG_LENGTH)
    sealed_url = models.TextField()
    url = models.TextField(help_text="Without the parts that may be a credential.")
    format = models.CharField(max_length=16, choices=WebhookFormat.choices, default=WebhookFormat.STANDARD)
    events = JSONTextField(default=list, help_text="Types, or patterns such as `release.*`.")
    spaces = models.ManyToManyField(Space, related_name="+", help_text="With none, it hears of all.")
    enabled = models.BooleanField(default=True)
    sealed_secret = models.TextField()
    sealed_old_secret = models.TextField(blank=True)
    old_secret_until = models.DateTimeField(null=True, help_text="Until then, the secret before the last signs too.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["organization", "slug"], name="one_webhook_per_slug"),)

    def __str__(self) -> str:
        return self.slug

    @property
    def space_slugs(self) -> list[str]:
        return sorted({space.slug for space in self.spaces.all()})


class Channel(models.TextChoices):
    WEBHOOK = "Webhook"
    MAIL = "Mail"


class DeliveryStatus(models.TextChoices):
    PENDING = "Pending"
    RETRYING = "Retrying"
    DELIVERED = "Delivered"
    FAILED = "Failed"
    SKIPPED = "Skipped"


class Delivery(Record):
    """One event on its way to one receiver: a webhook, or a person."""

    id = IdField(primary_key=True, default=ordered_id, editable=False)
    channel = models.CharField(max_length=16, choices=Channel.choices)
    lane = models.CharField(max_length=64, help_text="Deliveries that share it are sent one at a time, oldest first.")
    event = models.ForeignKey(Event, models.CASCADE, null=True, related_name="deliveries", help_text="A test has none.")
    # With a constraint, deleting a webhook would fail each change that has just written a delivery for it.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, null=True, related_name="deliveries", db_index=False, db_constraint=False
    )
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    details = JSONTextField(default=dict, help_text="What its channel keeps. Redaction reaches only a webhook's.")
    status = models.CharField(max_length=16, choices=DeliveryStatus.choices, default=DeliveryStatus.PENDING)
    due_at = models.DateTimeField(
        null=True, db_default=Now(), help_text="The next attempt; during one, the end of its lease. Null once over."
    )
    lease_token = IdField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    # The last attempt that was recorded.
    attempted_at = models.DateTimeField(null=True)
    response_status = models.PositiveSmallIntegerField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        indexes = (
            models.Index(fields=["lane", "id"], condition=models.Q(due_at__isnull=False), name="deliveries_waiting"),
            models.Index(fields=["webhook", "-id"], name="deliveries_newest_first"),
            models.Index(fields=["webhook", "attempted_at"], name="deliveries_last_attempt"),
        )

    def __str__(self) -> str:
        return f"{self.channel} {self.pk}"

    @property
    def message_id(self) -> str:
        """What a receiver knows it by, in every attempt: the ID of its event, if it has one."""
        return str(self.event_id or self.pk)
