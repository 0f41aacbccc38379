"""Acting on the ticked units of a list, or on all that match its filter."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.template.defaultfilters import pluralize

from console.common.scope import ORG, SPACE
from console.web.core.addresses import link, own_address
from console.web.core.fields import LabelsField, LinesField, TextField, refusals_in, set_choices
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.runs.reuse import selection_in
from console.web.search.filter_bar import selection_query
from units.common.errors import Invalid, NotFound
from units.common.outcomes import BulkOutcome
from units.delivery.queries.targets import target_names
from units.delivery.services.operations import start_operation, takes_part
from units.delivery.services.targets import set_targets
from units.lineage.services.upgrades import start_upgrade
from units.models import Actor, OperationKind, Role, Space, Unit
from units.policy.services.approvals import approve_matched
from units.search.queries.folders import folders_term
from units.search.queries.selection import Selection
from units.search.services import bulk
from units.store.queries.units import list_units
from units.store.queries.upstreams import upgrade_available

MOST_LISTED = 50
NO_TARGET = "-"  # no slug starts so
NO_TARGETS_YET = "Their spaces have no targets yet. An admin adds one on a space's Targets tab."
MOST_REFUSALS_NAMED = 5
EPOCH, MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


class BulkForm(forms.Form):
    def fit(self, matched: bulk.MatchedUnits) -> None:
        """Offer the choices that these units have."""


class TargetForm(BulkForm):
    target = forms.ChoiceField()

    def fit(self, matched: bulk.MatchedUnits) -> None:
        names = target_names(Unit.objects.among(matched.heads))
        set_choices(self, "target", [*((name, name) for name in names), (NO_TARGET, "No target")])
        if not names:
            self.fields["target"].help_text = NO_TARGETS_YET


class LabelsForm(BulkForm):
    labels = LabelsField(label="Labels to set")
    remove = LinesField(
        label="Labels to remove",
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"}),
        help_text="One name on each line.",
    )


class ApprovalForm(BulkForm):
    comment = TextField(label="Comment (optional)", required=False, widget=forms.Textarea({"rows": 2}))


class RunForm(BulkForm):
    description = forms.CharField(label="Description (optional)", required=False)


class PlanForm(RunForm):
    force_conflicts = forms.BooleanField(label="Take over fields that other tools manage", required=False)


class BulkRequest:
    """What the list's form asked for, all of which is in the address."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.space = visit.space_if_named
        self.selection = selection_in(visit.request.GET) if visit.query("all") else self._ticked()
        self.list_url = link(self.space) if self.space else link(visit.organization, "search")
        self.back = own_address(visit.query("back")) or self.list_url

    def _ticked(self) -> Selection:
        try:
            ids = [f"'{UUID(each)}'" for each in self.visit.request.GET.getlist("unit")]
        except ValueError:
            raise NotFound("No such unit.") from None
        folders = self.visit.request.GET.getlist("folder")
        terms = [f"ID IN ({', '.join(ids)})"] if ids else []
        if folders:
            # A folder stands for those of its units that the list's filter leaves.
            ticked = Selection(" OR ".join([*terms, folders_term(folders)]))
            return selection_in(self.visit.request.GET).narrowed(ticked, self.visit.actor)
        if not ids:
            raise Invalid("Tick at least one unit first.")
        return Selection(*terms)

    def choose(self, action: "Action") -> bulk.MatchedUnits:
        """A run passes over the units that it cannot take, so those are not shown or counted either."""
        actor, among = self.visit.actor, None
        if action.takes:
            among = action.takes(actor) & Q(space__in=Space.objects.open_to(actor, action.role).values("pk"))
        return bulk.choose(
            actor=actor, organization=self.visit.organization, space=self.space, selection=self.selection, among=among
        )


def _label(asked: BulkRequest, matched: bulk.MatchedUnits, form: forms.Form) -> HttpResponse:
    return _report(asked.visit, asked.back, "Labelled", bulk.relabel(matched, **form.cleaned_data))


def _target(asked: BulkRequest, matched: bulk.MatchedUnits, form: forms.Form) -> HttpResponse:
    chosen = form.cleaned_data["target"]
    outcome = set_targets(matched, slug="" if chosen == NO_TARGET else chosen)
    return _report(asked.visit, asked.back, "Set the target of", outcome)


def _approve(asked: BulkRequest, matched: bulk.MatchedUnits, form: forms.Form) -> HttpResponse:
    return _report(asked.visit, asked.back, "Approved", approve_matched(matched, **form.cleaned_data))


def _delete(asked: BulkRequest, matched: bulk.MatchedUnits, _: forms.Form) -> HttpResponse:
    outcome, moment = bulk.delete(matched)
    undo = link(asked.space or matched.organization, "undelete-units", (moment - EPOCH) // MICROSECOND)
    return _report(asked.visit, asked.back, "Deleted", outcome, undo)


def _upgrade(asked: BulkRequest, matched: bulk.MatchedUnits, form: forms.Form) -> HttpResponse:
    run = start_upgrade(
        actor=matched.actor,
        organization=matched.organization,
        space=asked.space,
        dry_run=True,
        selection=asked.selection,
        **form.cleaned_data,
    )
    return asked.visit.redirect(link(run))


def _operate(kind: OperationKind, asked: BulkRequest, matched: bulk.MatchedUnits, form: forms.Form) -> HttpResponse:
    run = start_operation(
        actor=matched.actor,
        organization=matched.organization,
        kind=kind,
        dry_run=kind == OperationKind.DESTROY,
        space=asked.space,
        selection=asked.selection,
        **form.cleaned_data,
    )
    return asked.visit.redirect(link(run))


@dataclass(frozen=True)
class Action:
    verb: str
    advice: str
    perform: Callable[[BulkRequest, bulk.MatchedUnits, forms.Form], HttpResponse]
    form: type[BulkForm] = BulkForm
    role: Role = Role.EDITOR
    style: str = "primary"
    takes: Callable[[Actor], Q] | None = None  # for an action that starts a run


ACTIONS = {
    "label": Action("Label", "Each unit keeps its other labels.", _label, LabelsForm),
    "target": Action(
        "Set the target of",
        "Each unit gets the target of this name in its own space. Live units keep theirs. "
        "Leaving a target takes an approver, and voids the unit's approvals.",
        _target,
        TargetForm,
    ),
    "approve": Action("Approve", "This approves the revisions listed here.", _approve, ApprovalForm, Role.APPROVER),
    "upgrade": Action(
        "Preview the upgrade of",
        "Only clones that are behind their upstream take part.",
        _upgrade,
        RunForm,
        takes=upgrade_available,
    ),
    "plan": Action(
        "Plan",
        "Only units with a target take part. You can apply the plan from its page.",
        partial(_operate, OperationKind.PLAN),
        PlanForm,
        takes=lambda _: takes_part(OperationKind.PLAN),
    ),
    "refresh": Action(
        "Refresh",
        "Only live units take part. This reads them from their targets, to find drift.",
        partial(_operate, OperationKind.REFRESH),
        RunForm,
        takes=lambda _: takes_part(OperationKind.REFRESH),
    ),
    "destroy": Action(
        "Plan the destroy of",
        "Only live units take part. The plan shows what would be deleted, and you can destroy from its page.",
        partial(_operate, OperationKind.DESTROY),
        RunForm,
        Role.APPROVER,
        takes=lambda _: takes_part(OperationKind.DESTROY),
    ),
    "delete": Action("Delete", "Live units are left alone. You can undo this.", _delete, style="danger"),
}


def confirm(visit: Visit) -> HttpResponse:
    asked = BulkRequest(visit)
    if visit.query("do") == "run":
        return visit.redirect(
            f"{link(asked.space or visit.organization, 'new-run')}?{selection_query(asked.selection)}"
        )
    action = ACTIONS.get(visit.query("do"))
    if action is None:
        raise NotFound("No such action.")
    matched, form = asked.choose(action), action.form(visit.posted)
    bulk.require_role(matched, action.role)
    form.fit(matched)
    if form.is_valid():
        with refusals_in(form):
            matched.require_unchanged(visit.request.POST.get("digest", ""))
            return action.perform(asked, matched, form)
    listed = list_units(actor=visit.actor, organization=visit.organization)
    return visit.render(
        "search/lists/confirm.html",
        action=action,
        passes_over=action.takes is not None,
        asked=asked,
        form=form,
        digest=matched.digest,
        count=len(matched.heads),
        listed=listed.filter(pk__in=list(islice(matched.heads, MOST_LISTED))),
        crumbs=[("Selected units", "")],
    )


def undelete(visit: Visit) -> HttpResponse:
    back = link(visit.space) if "space" in visit.kwargs else link(visit.organization, "search")
    try:
        moment = EPOCH + visit.kwargs["moment"] * MICROSECOND
    except OverflowError:
        raise NotFound("No such deletion.") from None
    outcome = bulk.undelete(actor=visit.actor, organization=visit.organization, deleted_at=moment)
    return _report(visit, back, "Brought back", outcome)


def _report(visit: Visit, url: str, done: str, outcome: BulkOutcome, undo: str = "") -> HttpResponse:
    if refused := outcome.refused:
        named = " ".join(f"{each.name}: {each.reason}" for each in refused[:MOST_REFUSALS_NAMED])
        rest = f" And {len(refused) - MOST_REFUSALS_NAMED:,} more." if len(refused) > MOST_REFUSALS_NAMED else ""
        messages.error(visit.request, f"Left out {len(refused):,} unit{pluralize(len(refused))}. {named}{rest}")
        if not outcome.done:
            return visit.redirect(url)
    return visit.redirect(url, f"{done} {outcome.done:,} unit{pluralize(outcome.done)}.", undo=undo)


urlpatterns = [
    route(f"{ORG}/bulk", confirm, "organization-bulk", FORM),
    route(f"{SPACE}/bulk", confirm, "space-bulk", FORM),
    route(f"{ORG}/bulk/undelete/<int:moment>", undelete, "organization-undelete-units", WRITE),
    route(f"{SPACE}/bulk/undelete/<int:moment>", undelete, "space-undelete-units", WRITE),
]
