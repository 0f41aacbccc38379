"""Which processes are alive, and how much work waits for them."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from units.access.queries.roles import require_in_organization
from units.models import Actor, Batch, Heartbeat, Organization, ProcessKind, Role, Run
from units.queue.batches import QUEUES, WAITING
from units.queue.heartbeats import BEAT_SECONDS

SILENCE = timedelta(seconds=3.5 * BEAT_SECONDS)


@dataclass(frozen=True)
class QueueLoad:
    name: str
    workers: int
    waiting: int
    running: int
    oldest_wait_seconds: float


@dataclass(frozen=True)
class Workload:
    processes: list[Heartbeat]  # each with `alive`
    queues: list[QueueLoad]
    sweepers: int


def recent_heartbeats() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(_recent())


def _recent() -> Q:
    return Q(seen_at__gt=Now() - SILENCE)


def organization_workload(*, actor: Actor, organization: Organization) -> Workload:
    """The processes serve every organization, but only this one's batches are counted."""
    require_in_organization(actor, organization, Role.ADMIN)
    return workload(Batch.objects.filter(run__organization=organization))


def workload(batches: QuerySet[Batch]) -> Workload:
    processes = Heartbeat.objects.annotate(alive=_recent()).order_by("-kind", "created_at")
    alive = [each for each in processes if each.alive]
    held = Q(lease_expires_at__gt=Now(), lease_token__isnull=False)
    rows = batches.values("queue").annotate(
        waiting=Count("pk", filter=~held),
        running=Count("pk", filter=held),
        since=Min(Coalesce("run__not_before", "run__created_at"), filter=~held),
    )
    counted, now = {row["queue"]: row for row in rows}, timezone.now()
    queues = []
    for name in QUEUES:
        row = counted.get(name)
        since = row["since"] if row else None
        queues.append(
            QueueLoad(
                name=name,
                workers=sum(name in process.queues for process in alive),
                waiting=row["waiting"] if row else 0,
                running=row["running"] if row else 0,
                oldest_wait_seconds=max(0, (now - since).total_seconds()) if since else 0,
            )
        )
    return Workload(list(processes), queues, sweepers=sum(each.kind == ProcessKind.SWEEPER for each in alive))


def unserved_queues(run: Run) -> list[str]:
    """The queues in which the run has work, and from which no running worker takes any."""
    if run.is_finished:
        return []
    served = {queue for queues in recent_heartbeats().values_list("queues", flat=True) for queue in queues}
    return sorted(run.batches.exclude(queue__in=[*served, WAITING]).values_list("queue", flat=True).distinct())
