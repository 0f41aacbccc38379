"""What needs an actor now, across an organization."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from units.changesets.queries.sets import list_change_sets
from units.changesets.queries.standing import awaiting_review
from units.common.counting import Tally, some_ids, tally
from units.models import (
    Actor,
    ChangeSet,
    ChangeSetStatus,
    Health,
    Organization,
    Release,
    ReleaseStatus,
    RunStatus,
    Unit,
    UpgradeConflict,
)
from units.models.actor import ACTOR_RELATIONS
from units.models.sql import AmongIds, Unindexed
from units.policy.queries.held_heads import ways_to_be_gated
from units.policy.queries.reviews import count_reviews
from units.runs.queries.runs import RunFilter, list_runs
from units.store.queries.upstreams import upgrade_available

# What each count's list is filtered by.
UNIT_CONCERNS = {
    "gated": "LEN(ApplyGates) > 0",
    "drifted": "Drifted = true",
    "upgrades": "UpgradeAvailable = true",
    "conflicts": "HasConflicts = true",
}
FAILED_LATELY = RunFilter(status=RunStatus.FAILED, days=7)
MOST_SHOWN = 5


@dataclass(frozen=True)
class Sample(Tally):
    """A count, with the first few of what it counts."""

    first: Sequence[ChangeSet | Release] = ()


@dataclass(frozen=True)
class Summary:
    reviews: Tally
    gated: Tally
    drifted: Tally
    upgrades: Tally
    conflicts: Tally
    failed_runs: Tally
    change_sets: Sample
    releases: Sample


def summarize(*, actor: Actor, organization: Organization) -> Summary:
    visible = AmongIds("space", organization.spaces.undeleted().open_to(actor).values_list("pk", flat=True))
    units = Unit.objects.filter(visible, deleted_at=None)
    # For what few units have. SQLite would otherwise try every unit of each space, and leave the index of those few.
    rare = Unit.objects.filter(Unindexed(visible), deleted_at=None)
    open_sets = list_change_sets(actor=actor, organization=organization).filter(status=ChangeSetStatus.OPEN)
    change_sets = _sample(open_sets)
    heads = count_reviews(actor=actor, organization=organization)
    sets = tally(awaiting_review(actor=actor, organization=organization)) if change_sets else Tally(0)
    return Summary(
        change_sets=change_sets,
        releases=_sample(_current_releases(visible)),
        reviews=Tally.of(heads.count + sets.count + (heads.more or sets.more)),
        failed_runs=tally(FAILED_LATELY.apply(list_runs(actor=actor, organization=organization), actor)),
        gated=Tally.of(len(some_ids(units, ways_to_be_gated(organization, actor)))),
        drifted=tally(rare.filter(pk__in=Unit.objects.filter(drifted=True).values("pk"))),
        # Every ID is above nil. SQLite searches an index for a range, but not for IS NOT NULL.
        upgrades=tally(rare.filter(Unindexed(upgrade_available(actor)), upstream__gt=UUID(int=0))),
        conflicts=tally(rare.filter(pk__in=UpgradeConflict.objects.values("unit"))),
    )


def _sample(rows: QuerySet[ChangeSet] | QuerySet[Release]) -> Sample:
    counted = tally(rows)
    return Sample(counted.count, counted.more, [*rows[:MOST_SHOWN]] if counted else [])


def _current_releases(in_spaces: AmongIds) -> QuerySet[Release]:
    """Each space's live release, and those that are still on their way. Trouble comes first, then the newest."""
    newer = Release.objects.filter(space=OuterRef("space"), status=ReleaseStatus.LIVE, number__gt=OuterRef("number"))
    trouble = Q(status=ReleaseStatus.FAILED) | Q(status=ReleaseStatus.LIVE, health=Health.DEGRADED)
    return (
        Release.objects.filter(in_spaces)
        .exclude(status__in=[ReleaseStatus.SUPERSEDED, ReleaseStatus.CANCELLED])
        .exclude(Exists(newer))
        .select_related("space__organization", *ACTOR_RELATIONS)
        .order_by(Case(When(trouble, then=0), default=1), "-created_at")
    )
