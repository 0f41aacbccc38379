"""What a run's page offers next: committing a preview with some units left out, approving, reverting."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q

from console.web.core.visit import Visit
from units.common.errors import UnitRefusal
from units.models import Approval, Role, Run, RunStatus, Space
from units.policy.queries.approvals import is_own_work
from units.runs.queries.changes import commit_of, final_revisions, list_changes, without
from units.runs.queries.staleness import survey

SESSION_KEY = "left-out"
REMEMBERED_PREVIEWS = 10


@dataclass
class LeftOut:
    """The user's choice for one preview. It is in the session, since thousands of names fit in no address."""

    units: list[str]
    groups: list[str]

    @classmethod
    def load(cls, visit: Visit, run: Run) -> "LeftOut":
        return cls(*visit.request.session.get(SESSION_KEY, {}).get(str(run.pk), ([], [])))

    def save(self, visit: Visit, run: Run) -> None:
        others = [pair for pair in visit.request.session.get(SESSION_KEY, {}).items() if pair[0] != str(run.pk)]
        choices = [*others, (str(run.pk), (self.units, self.groups))]
        visit.request.session[SESSION_KEY] = dict(choices[-REMEMBERED_PREVIEWS:])


@dataclass
class CommitStep:
    left_out: LeftOut
    chosen: int
    spared: int
    failing: int
    stale: list[UnitRefusal]
    locked_spaces: list[str]  # where the user is no editor


@dataclass
class ReviewStep:
    revisions: int
    approved: int  # by anyone
    own: int  # approved by the user
    approvable: int
    may_revert: bool


def commit_step(visit: Visit, run: Run) -> CommitStep | None:
    """None unless the run is a complete preview with something that waits to be committed."""
    if not run.dry_run or run.status not in (RunStatus.SUCCEEDED, RunStatus.FAILED) or commit_of(run):
        return None
    changes, left_out = list_changes(actor=visit.actor, run=run), LeftOut.load(visit, run)
    chosen = survey(run, without(changes, set(left_out.units), left_out.groups), visit.actor)
    if not (total := changes.count() if left_out.units or left_out.groups else chosen.units):
        return None
    locked = Space.objects.filter(pk__in=chosen.space_ids.difference(_spaces(visit, Role.EDITOR)))
    return CommitStep(
        left_out=left_out,
        chosen=chosen.units,
        spared=total - chosen.units,
        failing=chosen.failing,
        stale=list(chosen.stale.values()),
        locked_spaces=sorted(locked.values_list("slug", flat=True)),
    )


def review_step(visit: Visit, run: Run) -> ReviewStep | None:
    """None unless the run has ended and wrote revisions."""
    if run.dry_run or not run.is_finished or not run.changed or run.pruned_at:
        return None
    approvals = Approval.objects.filter(revision=OuterRef("pk"))
    own = Q(Exists(approvals.filter(user=visit.actor.person)))
    approvable = ~own & Q(unit__space__in=_spaces(visit, Role.APPROVER)) & ~is_own_work(visit.actor)
    counts = final_revisions(actor=visit.actor, run=run).aggregate(
        revisions=Count("pk"),
        approved=Count("pk", filter=Q(Exists(approvals))),
        own=Count("pk", filter=own),
        approvable=Count("pk", filter=approvable),
        editable=Count("pk", filter=Q(unit__space__in=_spaces(visit, Role.EDITOR), number__gt=1)),
    )
    editable = counts.pop("editable")
    return ReviewStep(may_revert=editable == counts["revisions"], **counts) if counts["revisions"] else None


def _spaces(visit: Visit, role: Role) -> list[UUID]:
    return list(visit.organization.spaces.open_to(visit.actor, role).values_list("pk", flat=True))
