"""The sweeper's care of events."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, Max, OuterRef, Q
from django.utils import timezone

from units.events.outbox import join_fragments
from units.events.positions import number_events
from units.models import Delivery, Event, EventFragment, Run
from units.models.run import ACTIVE_STATUSES

ABANDONED_AFTER = timedelta(minutes=1)
STEP_EVENTS = 500


def tend_events() -> None:
    """A periodic job."""
    _join_abandoned()
    for organization_id in list(Event.objects.filter(position=None).values_list("organization", flat=True).distinct()):
        number_events(organization_id)
    _prune()


def _join_abandoned() -> None:
    """A bulk action whose process died has done some of its work, and that is still news."""
    running = Run.objects.filter(pk=OuterRef("occasion"), status__in=ACTIVE_STATUSES)
    occasions = EventFragment.objects.filter(~Exists(running)).values("occasion").annotate(last=Max("created_at"))
    for occasion in list(
        occasions.filter(last__lt=timezone.now() - ABANDONED_AFTER).values_list("occasion", flat=True)
    ):
        join_fragments(occasion)


def _prune() -> None:
    """An organization's latest event stays, so that no position is given twice. So does one that is being delivered."""
    if (days := settings.HEDGEROW_KEEP_EVENTS_DAYS) is not None:
        cutoff = timezone.now() - timedelta(days=days)
        # IDs grow with time, so no query reads past the first event that is young enough to stay.
        young = Event.objects.filter(created_at__gte=cutoff).order_by("pk").values_list("pk", flat=True).first()
        later = Event.objects.filter(organization=OuterRef("organization"), position__gt=OuterRef("position"))
        old = Event.objects.filter(Exists(later), Q(pk__lt=young) if young else Q(), created_at__lt=cutoff)
        old = old.exclude(Exists(Delivery.objects.filter(event=OuterRef("pk"), due_at__isnull=False)))
        if keys := list(old.order_by("pk").values_list("pk", flat=True)[:STEP_EVENTS]):
            Event.objects.filter(pk__in=keys).delete()
