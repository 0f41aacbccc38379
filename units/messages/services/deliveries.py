"""Giving webhooks something to send: an event, a test, or a delivery once more."""

from datetime import timedelta
from fnmatch import fnmatchcase
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_organization
from units.common.errors import Conflict
from units.messages.queries.webhooks import get_delivery, lane_of, why_stopped
from units.models import Actor, Channel, Delivery, DeliveryStatus, Event, EventPart, Role, Webhook
from units.models.prepared import prepared


def queue_for_webhooks(event: Event) -> None:
    """A step of the event's own transaction, so a webhook gets each event that is written after it, and no other."""
    Delivery.objects.bulk_create(
        Delivery(channel=Channel.WEBHOOK, lane=lane_of(webhook), webhook=webhook, event=event)
        for webhook in _concerned(event.organization_id, event.pk, event.space_id)
        if any(fnmatchcase(event.type, pattern) for pattern in webhook.events)
    )


@prepared
def _concerned(organization_id: UUID, event_id: UUID, only_space: UUID | None) -> QuerySet[Webhook]:
    chosen = Webhook.spaces.through.objects.filter(webhook=OuterRef("pk"))
    parts = EventPart.objects.filter(event=event_id).values("space")
    concerned = ~Exists(chosen) | Exists(
        chosen.filter(space=only_space) if only_space else chosen.filter(space__in=parts)
    )
    return Webhook.objects.filter(concerned, organization=organization_id, enabled=True).only("events")


@transaction.atomic
def send_test(*, actor: Actor, webhook: Webhook) -> Delivery:
    _require_sending(actor, webhook)
    audit.record(actor, "webhook.test", webhook.organization, Slug=webhook.slug)
    return Delivery.objects.create(channel=Channel.WEBHOOK, lane=lane_of(webhook), webhook=webhook)


@transaction.atomic
def retry_delivery(*, actor: Actor, webhook: Webhook, delivery: Delivery) -> Delivery:
    """Send it again now, whatever became of it. An attempt that is under way loses its lease."""
    _require_sending(actor, webhook)
    webhook.deliveries.filter(pk=delivery.pk).update(status=DeliveryStatus.PENDING, due_at=Now(), lease_token=None)
    audit.record(actor, "webhook.retry", webhook.organization, Slug=webhook.slug, DeliveryID=delivery.message_id)
    return get_delivery(actor=actor, webhook=webhook, message_id=delivery.message_id)


def prune_tests() -> None:
    """Other deliveries go with their events."""
    if days := settings.HEDGEROW_KEEP_EVENTS_DAYS:
        Delivery.objects.filter(event=None, due_at=None, created_at__lt=timezone.now() - timedelta(days=days)).delete()


def _require_sending(actor: Actor, webhook: Webhook) -> None:
    require_in_organization(actor, webhook.organization, Role.ADMIN)
    if not webhook.enabled:
        raise Conflict(f"The webhook {webhook.slug} is turned off. Turn it on first.")
    if problem := why_stopped(webhook):
        raise Conflict(problem)
