"""What all of a change set's pages share: the records of the address, the title, the verdict and the merge."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse

from console.common.scope import CHANGE_SET
from console.web.core.addresses import link
from console.web.core.fields import TextField
from console.web.core.visit import Visit
from units.changesets.queries.digests import combined
from units.changesets.queries.gates import CHECK_RUN, MOVED_HEADS, gates_of
from units.changesets.queries.looks import since_last_look, viewed_by
from units.changesets.queries.remarks import list_remarks
from units.changesets.queries.sets import (
    MOVED,
    get_item,
    has_hidden_spaces,
    list_change_sets,
    spaces_open_to,
    visible_items,
    visible_spaces,
)
from units.changesets.queries.standing import Part, contributor_names, parts_of
from units.changesets.queries.warnings import warnings_of
from units.changesets.services.reviews import approvable
from units.changesets.services.sets import may_keep
from units.common.errors import NotFound
from units.models import ChangeSet, Item, Release, Role, RunStatus, Space, Stance
from units.models.run import ACTIVE_STATUSES, MERGE_RUN
from units.policy.queries.approvals import approvers_of
from units.promotion.queries.promotions import behind
from units.releases.queries.releases import release_with
from units.runs.queries.runs import list_runs
from units.sources.queries.sources import sync_behind

# Not `space` and `unit`, which name records that exist.
ITEM = f"{CHANGE_SET}/items/<str:item_space>/<str:item>"
MOST_RUNS_SHOWN = 3
MOST_SPACES_SHOWN = 8
UNRESOLVED = Q(reply_to=None, resolved_by=None, stance="")


class VerdictForm(forms.Form):
    digest = forms.CharField(required=False)
    comment = TextField(
        label="Comment (optional)", required=False, widget=forms.Textarea({"rows": 3, "aria-keyshortcuts": "C"})
    )


@dataclass(frozen=True)
class SpaceStanding:
    part: Part
    candidates: list[str]  # who could still approve it, if that is needed


@dataclass(frozen=True)
class Shipping:
    """How far a merged set has come in one space."""

    space: Space
    release: Release | None
    may_plan: bool


def item_of(visit: Visit, change_set: ChangeSet) -> Item:
    """Its space may be a deleted one, from which it can still be removed."""
    for space in visible_spaces(actor=visit.actor, change_set=change_set):
        if space.slug == visit.kwargs["item_space"]:
            return get_item(actor=visit.actor, change_set=change_set, space=space, slug=visit.kwargs["item"])
    raise NotFound("No such item.")


def change_set_crumbs(visit: Visit, change_set: ChangeSet | None = None) -> list[tuple[str, str]]:
    own = [(f"#{change_set.number}", link(change_set))] if change_set else []
    return [("Change sets", link(visit.organization, "change-sets")), *own]


def editable_spaces(visit: Visit) -> QuerySet[Space]:
    return spaces_open_to(visit.actor, Role.EDITOR).filter(organization=visit.organization, deleted_at=None)


class Frame:
    """A change set as this user sees it. Make it before reading any item, so that its digest is never the newer."""

    def __init__(self, visit: Visit) -> None:
        self.visit, self.actor, self.change_set = visit, visit.actor, visit.change_set
        runs = list_runs(actor=self.actor, organization=visit.organization)
        self.runs = runs.filter(change_set=self.change_set, dry_run=False)
        # Read before all else: if a merge ends while the page is being made, the page must still wait for it.
        self.working = list(self.runs.filter(status__in=ACTIVE_STATUSES)[:MOST_RUNS_SHOWN])
        self.change_set.refresh_from_db(fields=["status", "merged_at", "updated_at"])
        self.parts = parts_of(self.change_set, self.actor)
        self.digest = combined(self.change_set, {part.space.pk: part.digest for part in self.parts})
        self.since = since_last_look(actor=self.actor, change_set=self.change_set, digest=self.digest)

    @cached_property
    def editable(self) -> set[UUID]:
        """The IDs of the organization's spaces in which the user is an editor."""
        spaces = spaces_open_to(self.actor, Role.EDITOR).filter(organization=self.visit.organization)
        return set(spaces.values_list("pk", flat=True))

    @property
    def may_comment(self) -> bool:
        return self.visit.role.covers(Role.EDITOR) or any(part.space.pk in self.editable for part in self.parts)

    @cached_property
    def totals(self) -> dict[str, int]:
        counts = {
            "units": Q(),
            "viewed": viewed_by(self.actor),
            "failed": Q(passed=False),
            "passed": Q(passed=True),
            "conflicts": Q(conflicted=True),
            "moved": MOVED,
        }
        items = visible_items(actor=self.actor, change_set=self.change_set)
        found = items.aggregate(**{f"n_{name}": Count("pk", filter=only) for name, only in counts.items()})
        remarks = list_remarks(actor=self.actor, change_set=self.change_set)
        said = remarks.aggregate(comments=Count("pk"), open_threads=Count("pk", filter=UNRESOLVED))
        return {name: found[f"n_{name}"] for name in counts} | said

    def render(self, template: str, tab: str, form: VerdictForm | None = None, **context: Any) -> HttpResponse:
        visit, change_set = self.visit, self.change_set
        hidden = has_hidden_spaces(actor=self.actor, change_set=change_set)
        related = list_change_sets(actor=self.actor, organization=visit.organization)
        shared: dict[str, Any] = {
            "change_set": change_set,
            "digest": self.digest,
            "tab": tab,
            "form": form or VerdictForm(),
            "totals": self.totals,
            "partly_hidden": hidden,
            "may_keep": may_keep(self.actor, change_set),
            "may_propose": bool(self.editable),
            "may_comment": self.may_comment,
            "reverted": related.filter(pk=change_set.reverts_id).first() if change_set.reverts_id else None,
            "reverts": related.filter(reverts=change_set)[:MOST_RUNS_SHOWN],
            "behind": behind(actor=self.actor, change_set=change_set),
            "sync": sync_behind(actor=self.actor, change_set=change_set),
            "shipping": self._shipping(),
            "crumbs": change_set_crumbs(visit, change_set),
        }
        return visit.render(template, **shared | self._runs() | self._merging(hidden) | self._verdicts() | context)

    def _runs(self) -> dict[str, Any]:
        last = self.runs.exclude(kind=CHECK_RUN).first() if self.change_set.is_open else None
        failed = last and (last.status == RunStatus.FAILED or last.errors)
        news = failed and last and last.finished_at and last.finished_at >= self.change_set.updated_at
        return {"working": self.working, "failed_run": news and last}

    def _merging(self, hidden: bool) -> dict[str, Any]:
        run = self.change_set.merge_run
        merging = bool(run and not run.is_finished) or any(each.kind == MERGE_RUN for each in self.working)
        # A merge that ends while the page is being made moves the heads, which is no gate.
        gates = {} if merging else gates_of(self.change_set, self.actor, self.parts)
        barred = [part.space.slug for part in self.parts if part.space.pk not in self.editable]
        lacks = f"It takes the editor role in {', '.join(barred[:MOST_SPACES_SHOWN])}." if barred else ""
        return {
            "gates": gates,
            "merge_warnings": warnings_of(self.change_set, [part.space for part in self.parts]),
            "lacks_role": "It takes someone who can see all of its spaces." if hidden else lacks,
            "may_update": MOVED_HEADS in gates and len(barred) < len(self.parts),
            "merging": merging,
        }

    def _shipping(self) -> list[Shipping]:
        if not self.change_set.merged_at:
            return []
        targeted = set(self.change_set.items.exclude(target=None).values_list("space", flat=True).distinct())
        spaces = [part.space for part in self.parts if part.space.pk in targeted and not part.space.deleted_at]
        shown = sorted(spaces, key=lambda each: each.depth)[:MOST_SPACES_SHOWN]
        return [Shipping(each, release_with(self.change_set, each), each.pk in self.editable) for each in shown]

    def _verdicts(self) -> dict[str, Any]:
        user, mine = self.actor.person, approvable(self.actor, self.parts)
        able = [part for part in mine if not part.refusal(self.actor)]
        own = {each.stance for part in self.parts for each in (*part.approvals, *part.requests) if each.user == user}
        refusal = mine[0].refusal(self.actor) if mine else "Approving needs the approver role in one of its spaces."
        shown = sorted(self.parts, key=lambda part: (not part.requests, not (part.missing or part.needs)))[
            :MOST_SPACES_SHOWN
        ]
        return {
            "standings": [SpaceStanding(part, self._candidates(part)) for part in shown],
            "more_spaces": len(self.parts) - len(shown),
            "contributors": contributor_names(self.parts),
            "is_approver": bool(mine),
            "to_approve": [part.space.slug for part in able if user.username not in part.approved_by],
            "refusal": "" if able else refusal,
            "has_approved": Stance.APPROVE in own,
            "has_requested": Stance.REQUEST_CHANGES in own,
        }

    def _candidates(self, part: Part) -> list[str]:
        if not (part.missing and self.change_set.is_open):
            return []
        able = approvers_of(part.space).exclude(username__in=part.approved_by)
        if not part.space.allow_self_approval and len(part.contributors) == 1:
            able = able.exclude(pk__in=part.contributors)
        return list(able.values_list("username", flat=True))
