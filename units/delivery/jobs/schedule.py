"""Refreshes that nobody asked for: drift checks at a target's interval, and following a rollout."""

from django.db import transaction
from django.utils import timezone

from units.delivery.services.operations import queue_operations
from units.models import Role, Run, RunKind, Target, Unit, UnitState

MOST_AT_ONCE = 1000


def queue_due_refreshes() -> None:
    """One run for each target. Any number of sweepers may call this at once."""
    due = Unit.objects.undeleted().filter(is_live=True, state__refresh_due_at__lte=timezone.now())
    for target in Target.objects.filter(units__in=due).distinct().select_related("space__organization", "author"):
        with transaction.atomic():
            chosen = Unit.objects.filter(
                pk__in=list(due.filter(target=target).values_list("pk", flat=True)[:MOST_AT_ONCE])
            )
            taken = list(due.filter(pk__in=chosen.lock()).values_list("pk", flat=True))
            # The refresh schedules the next one when it ends, so none pile up behind a slow target.
            if UnitState.objects.filter(unit__in=taken).update(refresh_due_at=None):
                queue_operations(_run_for(target), Unit.objects.filter(pk__in=taken))


def _run_for(target: Target) -> Run:
    """It needs no role: it carries out the target's settings, whatever becomes of the admin who saved them."""
    return Run(
        organization=target.space.organization,
        space=target.space,
        actor=target.author,
        needed_role=Role.NONE,
        kind=RunKind.REFRESH,
        description=f"Scheduled refresh of {target.slug}",
    )
