"""What can come next in one space, what it waits for, and whether the policy takes it now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from units.changesets.queries import gates as set_gates
from units.changesets.queries.sets import merged_number
from units.common.wording import gates_in_words
from units.delivery.queries.freezes import freeze_gates
from units.models import (
    Actor,
    AuditEvent,
    ChangeSet,
    ChangeSetStatus,
    Ground,
    Health,
    Item,
    ItemAction,
    Promotion,
    Release,
    ReleaseStatus,
    RunStatus,
    Space,
    Stance,
    Unit,
)
from units.models.run import ACTIVE_STATUSES
from units.promotion.queries.differences import PROMOTE_RUN, Difference
from units.promotion.queries.promotions import open_promotion
from units.releases.queries import gates as release_gates
from units.releases.queries.pins import withdrawn

PENDING = (ReleaseStatus.PLANNED, ReleaseStatus.SCHEDULED, ReleaseStatus.APPLYING, ReleaseStatus.FAILED)


class Step(models.TextChoices):
    NONE = ""  # work is under way, or there is nothing to do
    PROMOTE = "Promote"
    REVIEW = "Review"
    MERGE = "Merge"
    RELEASE = "Release"
    APPLY = "Apply"


@dataclass(frozen=True)
class Next:
    step: Step = Step.NONE
    waiting: str = ""
    due: bool = False  # the policy takes it now
    change_set: ChangeSet | None = None
    release: Release | None = None  # of this space
    incoming: Release | None = None


def next_steps(actor: Actor, space: Space, live: Release | None, upstream_live: Release | None) -> Iterator[Next]:
    """In the order in which a person would see to them. `upstream_live` is None if the actor cannot read it."""
    under_way = space.promotions.filter(run__status__in=ACTIVE_STATUSES).select_related("release").last()
    if under_way:
        yield Next(waiting=f"{under_way.release} is being promoted.", incoming=upstream_live)
    elif (promotion := open_promotion(space)) and promotion.change_set:
        yield _merging(actor, space, promotion, promotion.change_set, upstream_live)
    pending = space.releases.filter(status__in=PENDING, number__gt=live.number if live else 0).order_by("-number")
    yield from (_applying(actor, space, release) for release in pending[:1])
    if merged := _unreleased(space):
        moving = Q(status__in=[ReleaseStatus.SCHEDULED, ReleaseStatus.APPLYING]) | Q(
            plan_run__status__in=ACTIVE_STATUSES
        )
        yield _releasing(space, merged, busy=pending.filter(moving).first())
    if upstream_live and not under_way:
        yield from _promoting(space, upstream_live)
    if _has_unshipped(space, live):
        refusal = space.promotions.order_by("pk").values_list("refusal", flat=True).last()
        yield Next(Step.RELEASE, _halted(space) or refusal or "")


def _promoting(space: Space, release: Release) -> Iterator[Next]:
    last = space.promotions.filter(release=release).select_related("run", "change_set").order_by("pk").last()
    if last is None:
        waiting = _unripe(space, release) if space.automatic else ""
    elif last.run.status != RunStatus.SUCCEEDED:
        waiting = f"Its promotion did not go through. {last.run.outcome.get('Reason', 'It was cancelled.')}"
    elif last.change_set and last.change_set.status == ChangeSetStatus.CLOSED:
        waiting = f"Its promotion, {last.change_set}, was closed."
    elif space.promotions.filter(pk__gt=last.pk, run__status=RunStatus.SUCCEEDED).exists():
        waiting = "Another release has been promoted in its place."
    else:
        return
    # Even with nothing to bring, it takes the place of an open promotion, such as one that upstream has rolled back.
    if Difference(space, release).exists() or (last is None and open_promotion(space)):
        yield Next(Step.PROMOTE, waiting, due=space.automatic and not waiting, incoming=release)


def _unripe(space: Space, release: Release) -> str:
    """Why the policy does not bring this live release yet."""
    if space.held:
        return release_gates.WHY_HELD
    since, state = release.live_at or release.created_at, "live"
    if space.require_healthy:
        if release.health != Health.HEALTHY:
            return f"The policy waits for release {release.number} to be Healthy upstream. It is {release.health}."
        since, state = max(since, release.health_since or since), "healthy"
    if (until := since + timedelta(seconds=space.soak_seconds)) > timezone.now():
        return (
            f"The policy lets release {release.number} soak until {until:%Y-%m-%d %H:%M:%S} UTC, "
            f"when it will have been {state} upstream for {space.soak_seconds:,} s."
        )
    return ""


def _merging(actor: Actor, space: Space, promotion: Promotion, change_set: ChangeSet, live: Release | None) -> Next:
    last = change_set.merge_run
    if last and not last.is_finished:
        return Next(waiting=f"Change set {change_set.number} is being merged.", change_set=change_set)
    if gates := set_gates.gates_of(change_set, actor):
        return Next(Step.REVIEW, gates_in_words(gates), change_set=change_set)
    if not (space.automatic and live):
        return Next(Step.MERGE, change_set=change_set)
    if promotion.release != live:
        waiting = f"The policy does not merge it, since release {promotion.release.number} is not live upstream."
    elif change_set.spaces.exclude(pk=space.pk).exists():
        waiting = "The policy does not merge it, since it also changes other spaces."
    elif last and not last.outcome.get("Gates") and last.created_at > change_set.updated_at:
        waiting = f"The policy does not repeat a merge that ended as {last.status}."
    else:
        waiting = _unripe(space, live)
    return Next(Step.MERGE, waiting, due=not waiting, change_set=change_set)


def _unreleased(space: Space) -> Promotion | None:
    """The oldest that was merged since a person's release or a rollback, and that no release has taken up."""
    releases = space.releases.all()
    deliberate = releases.exclude(live_at=None).exclude(ground=Ground.POLICY, rolls_back_to=None)
    cutoff = deliberate.order_by("created_at").values_list("created_at", flat=True).last() or space.created_at
    targeted = Item.objects.filter(space=space, unit__target__isnull=False, change_set__merged_at__gt=cutoff)
    tried = space.promotions.filter(Q(shipment__isnull=False) | ~Q(refusal="")).values("change_set")
    merged = space.promotions.filter(change_set__in=targeted.values("change_set")).exclude(change_set__in=tried)
    for promotion in merged.select_related("change_set__organization").order_by("change_set__merged_at"):
        if change_set := promotion.change_set:
            since = releases.filter(created_at__gte=change_set.merged_at).values_list("change_sets", flat=True)
            if not any(change_set.number in numbers for numbers in since):
                return promotion
    return None


def _releasing(space: Space, promotion: Promotion, busy: Release | None) -> Next:
    change_set = promotion.change_set
    if busy:
        return Next(Step.RELEASE, f"{busy} is {busy.status}, and comes first.", change_set=change_set)
    if lagging := _lagging(space, promotion):
        return Next(Step.RELEASE, f"An earlier promotion of {lagging} is not live, so a person has to release it all.")
    waiting = _halted(space)
    return Next(Step.RELEASE, waiting, due=space.auto_release and not waiting, change_set=change_set)


def _lagging(space: Space, promotion: Promotion) -> str:
    """A unit that was tested upstream along with this promotion, and that a release of the set alone would leave."""
    own = Item.objects.filter(change_set=promotion.change_set)
    earlier = Item.objects.alias(merged=merged_number()).filter(
        ~Q(action=ItemAction.DELETE),
        space=space,
        kind=PROMOTE_RUN,
        change_set__merged_at__lt=own.values("change_set__merged_at")[:1],
        merged__gt=F("unit__live_revision_number"),
    )
    units = space.units.filter(pk__in=earlier.values("unit"), deleted_at=None, target__isnull=False)
    behind = list(units.exclude(pk__in=own.values("unit_key")).order_by("slug"))
    left_out = withdrawn(behind)
    return next((unit.slug for unit in behind if unit.pk not in left_out), "")


def _applying(actor: Actor, space: Space, release: Release) -> Next:
    if release.status == ReleaseStatus.APPLYING:
        return Next(waiting=f"{release} is being applied.", release=release)
    if release.status == ReleaseStatus.SCHEDULED:
        return Next(waiting=f"{release} is scheduled for {release.at:%Y-%m-%d %H:%M} UTC.", release=release)
    if release.status == ReleaseStatus.FAILED:
        return Next(Step.APPLY, f"{release} failed. {release.error}", release=release)
    waiting = gates_in_words(release_gates.gates_of(release, actor))
    by_policy = space.auto_release and space.promotions.filter(shipment=release).exists()
    if by_policy and not waiting:
        waiting = release_gates.WHY_HELD if space.held else _unsanctioned(release)
    return Next(Step.APPLY, waiting, due=by_policy and not waiting and not release.apply_run_id, release=release)


def _unsanctioned(release: Release) -> str:
    """A removal takes an approver: one who took the unit's upstream off its target, or who approved the set here."""
    approved = Q(change_set__reviews__space=release.space, change_set__reviews__stance=Stance.APPROVE)
    if release.space.promotions.filter(approved, shipment=release).exists():
        return ""
    taken_off = AuditEvent.objects.filter(
        unit=OuterRef("unit__upstream"), unit__is_live=False, action__in=["unit.destroy", "unit.abandon"]
    )
    removals = release.pins.filter(~Exists(taken_off), remove=True).order_by("unit__slug")
    slug = removals.values_list("unit__slug", flat=True).first()
    return f"It removes {slug}, which no approver has agreed to, so an approver has to apply it." if slug else ""


def _has_unshipped(space: Space, live: Release | None) -> bool:
    """Whether a release of the heads would change anything, or be the first."""
    targeted = Unit.objects.filter(space=space, target__isnull=False)
    present = targeted.filter(deleted_at=None)
    behind = present.exclude(live_revision_number=F("head_number")) if live else present
    if behind.filter(is_live=True).exists() or targeted.filter(deleted_at__isnull=False, is_live=True).exists():
        return True
    idle = list(behind.only("is_live", "live_revision_number"))
    return len(idle) > len(withdrawn(idle))


def _halted(space: Space) -> str:
    return release_gates.WHY_HELD if space.held else gates_in_words(freeze_gates(space))
