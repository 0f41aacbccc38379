"""What the policy RollBackWhenDegraded makes of a release. The policy and the release's page both read it."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef

from units.delivery.queries.freezes import freeze_gates
from units.models import Health, Release, ReleaseStatus
from units.models.actor import POLICY
from units.releases.queries.gates import rollback_gates
from units.releases.queries.pins import pin_again


class Remedy(NamedTuple):
    goal: Release | None  # what to roll back to
    obstacle: str = ""  # why that does not happen now


def remedy_for(release: Release) -> Remedy | None:
    """None unless the release is live and Degraded, in a space with the policy."""
    space = release.space
    if not space.roll_back_when_degraded or release.status != ReleaseStatus.LIVE or release.health != Health.DEGRADED:
        return None
    if release.rolls_back_to_id:
        return Remedy(None, "The policy does not roll back a rollback.")
    attempts = space.releases.filter(rolls_back_to__isnull=False, created_at__gte=release.live_at)
    if attempt := attempts.order_by("number").last():
        return Remedy(None, f"Release {attempt.number} ({attempt.status}) is its rollback. The policy tries only once.")
    if (goal := last_healthy_before(release)) is None:
        return Remedy(None, "No earlier release is known to be healthy, so the policy has nothing to roll back to.")
    closed = freeze_gates(space) or rollback_gates(POLICY, goal, pin_again(goal), plan=None, named=())
    return Remedy(goal, " ".join(closed.values()))


def last_healthy_before(release: Release) -> Release | None:
    """One that a rollback took off is left out, whatever its health was: someone found it bad."""
    releases = release.space.releases
    undone = releases.filter(live_at__gt=OuterRef("live_at"), rolls_back_to__live_at__lt=OuterRef("live_at"))
    healthy = releases.filter(live_at__lt=release.live_at, was_healthy=True).exclude(health=Health.DEGRADED)
    return healthy.exclude(Exists(undone)).order_by("live_at").last()
