"""Change sets as records: listing, starting, renaming, updating, merging, closing and reverting."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpResponse
from django_htmx.http import HttpResponseClientRefresh

from console.common.scope import CHANGE_SET, ORG, RUN
from console.web.changesets.frame import change_set_crumbs, editable_spaces
from console.web.changesets.proposals import remember
from console.web.core.addresses import link
from console.web.core.fields import RecordForm, TextField, refusals_in
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, WRITE, Visit, route
from units.changesets.queries.gates import Unmergeable
from units.changesets.queries.sets import list_change_sets, spaces_open_to
from units.changesets.services import sets
from units.changesets.services.checks import check_now
from units.changesets.services.merges import merge_change_set
from units.changesets.services.runs import revert_change_set, update_change_set
from units.common.errors import Forbidden
from units.models import ChangeSet, ChangeSetStatus, Role
from units.models.base import NAME_LENGTH
from units.policy.queries.reviews import ReviewFilter
from units.runs.queries.runs import get_run
from units.store.queries.spaces import pipeline_order

STATUSES = {"Open": "git-pull-request", "Merged": "git-merge", "Closed": "git-pull-request-closed", "All": "list"}


class TitleForm(RecordForm):
    title = forms.CharField(widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    description = TextField(label="Description (optional)", required=False, widget=forms.Textarea({"rows": 6}))


def chosen_filter(visit: Visit) -> ReviewFilter:
    return ReviewFilter(visit.query("space"), visit.query("author"), visit.query("text"))


def narrowed(visit: Visit, found: QuerySet[ChangeSet], only: ReviewFilter) -> QuerySet[ChangeSet]:
    """Those that the filter means, each with the `shown_spaces` that the user can see."""
    spaces = spaces_open_to(visit.actor).order_by(*pipeline_order())
    conditions = [
        (only.space, Q(spaces__in=spaces.filter(slug=only.space, deleted_at=None).values("pk"))),
        (only.author, Q(user__username__iexact=only.author)),
        (only.text, Q(title__icontains=only.text)),
    ]
    found = found.filter(*(condition for given, condition in conditions if given))
    return found.prefetch_related(Prefetch("spaces", spaces, to_attr="shown_spaces"))


def change_set_list(visit: Visit) -> HttpResponse:
    status = visit.query("status") if visit.query("status") in STATUSES else ChangeSetStatus.OPEN
    chosen = chosen_filter(visit)
    found = list_change_sets(actor=visit.actor, organization=visit.organization)
    return visit.render(
        "changesets/list.html",
        page=visit.paginate(narrowed(visit, found if status == "All" else found.filter(status=status), chosen)),
        status=status,
        statuses=STATUSES.items(),
        chosen=chosen,
        spaces=visit.spaces_in_order(),
        may_propose=editable_spaces(visit).exists(),
        crumbs=[("Change sets", "")],
    )


def create(visit: Visit) -> HttpResponse:
    if not editable_spaces(visit).exists():
        visit.require(Role.EDITOR)
    form = TitleForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            change_set = sets.open_change_set(visit.actor, visit.organization, **form.cleaned_data)
            remember(visit, change_set)
            return visit.redirect(link(change_set), f"Started {change_set}.")
    return _form_page(visit, form, "New change set", "Start change set")


def from_preview(visit: Visit) -> HttpResponse:
    """The form is the commit's, and carries the exclusions that its page showed."""
    preview, sent = visit.run, visit.request.POST
    words = sent.get("description", "").strip() or preview.title
    title = " ".join(words.split())[:NAME_LENGTH]
    change_set = sets.open_change_set(
        visit.actor,
        visit.organization,
        title,
        "" if title == words else words,
        run=preview,
        exclude=sent.get("exclude", "").split(),
        exclude_groups=sent.get("exclude-groups", "").split(),
    )
    check_now(change_set)
    remember(visit, change_set)
    return visit.redirect(link(change_set), f"Started {change_set}.")


def describe(visit: Visit) -> HttpResponse:
    change_set = visit.change_set
    if not sets.may_keep(visit.actor, change_set):
        raise Forbidden("This needs the editor role in all of the change set's spaces, or an editor who opened it.")
    form = TitleForm(visit.posted, initial=_words(change_set))
    form.baseline = Baseline(change_set, _words, visit.posted)
    if form.is_valid():
        with refusals_in(form), form.baseline.unchanged(form.cleaned_data):
            sets.describe_change_set(actor=visit.actor, change_set=change_set, **form.cleaned_data)
            return visit.redirect(link(change_set), "Saved the title and the description.")
    return _form_page(visit, form, "Title and description", "Save", change_set)


def _words(change_set: ChangeSet) -> dict[str, Any]:
    return {"title": change_set.title, "description": change_set.description}


def _form_page(
    visit: Visit, form: TitleForm, heading: str, label: str, change_set: ChangeSet | None = None
) -> HttpResponse:
    crumbs = [*change_set_crumbs(visit, change_set), (heading, "")]
    return visit.render("form_page.html", form=form, heading=heading, label=label, crumbs=crumbs)


def merge(visit: Visit) -> HttpResponse:
    change_set = visit.change_set
    try:
        merge_change_set(visit.actor, change_set, visit.request.POST.get("digest", ""))
    except Unmergeable as refusal:
        messages.error(visit.request, f"Nothing was merged. {refusal.gates.get('digest', 'A gate has closed.')}")
    return visit.redirect(link(change_set))


def update(visit: Visit) -> HttpResponse:
    change_set = visit.change_set
    update_change_set(actor=visit.actor, change_set=change_set)
    return visit.redirect(link(change_set))


def close(visit: Visit) -> HttpResponse:
    change_set = sets.close_change_set(actor=visit.actor, change_set=visit.change_set)
    return visit.redirect(link(change_set), f"Closed {change_set}.", undo=link(change_set, "reopen"))


def reopen(visit: Visit) -> HttpResponse:
    change_set = sets.reopen_change_set(actor=visit.actor, change_set=visit.change_set)
    check_now(change_set)
    return visit.redirect(link(change_set), f"Reopened {change_set}.")


def revert(visit: Visit) -> HttpResponse:
    reverse, _ = revert_change_set(actor=visit.actor, change_set=visit.change_set)
    return visit.redirect(link(reverse), "Nothing is undone until this change set is merged.")


def progress(visit: Visit) -> HttpResponse:
    """Has the page load afresh once the run that it waits for has ended."""
    run = get_run(actor=visit.actor, organization=visit.change_set.organization, run_id=visit.query("run"))
    return HttpResponseClientRefresh() if run.is_finished else HttpResponse(status=204)


urlpatterns = [
    route(f"{ORG}/change-sets", change_set_list, "organization-change-sets"),
    route(f"{ORG}/new-change-set", create, "organization-new-change-set", FORM),
    route(f"{RUN}/propose", from_preview, "run-propose", WRITE),
    route(f"{CHANGE_SET}/edit", describe, "changeset-edit", FORM),
    route(f"{CHANGE_SET}/progress", progress, "changeset-progress"),
    *(
        route(f"{CHANGE_SET}/{view.__name__}", view, f"changeset-{view.__name__}", WRITE)
        for view in (merge, update, close, reopen, revert)
    ),
]
