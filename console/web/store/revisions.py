"""A unit's history: listing, comparing, reviewing, approving and restoring revisions."""

from collections.abc import Callable

from django import forms
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from console.common.scope import REVISION, UNIT
from console.web.core.addresses import link
from console.web.core.fields import TextField, refusals_in
from console.web.core.findings import changes
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.policy.reviews import next_address, plan_context
from console.web.store.comparisons import comparison, field_summary
from functions.text.encoding import encode
from functions.toolchains.table import TOOLCHAINS
from units.models import Revision, Role
from units.policy.queries.approvals import self_approval_refusal
from units.policy.queries.reviews import Bases, bases_of
from units.policy.services import approvals
from units.store.queries.revisions import get_revision, list_revisions
from units.store.services.revisions import restore_revision

VERDICTS: dict[str, tuple[Callable[..., object], str]] = {
    "approve": (approvals.approve, "approved"),
    "changes": (approvals.request_changes, "requested changes to"),
    "comment": (approvals.add_comment, "commented on"),
}


class ApprovalForm(forms.Form):
    comment = TextField(
        label="Comment (optional)", required=False, widget=forms.Textarea({"rows": 3, "aria-keyshortcuts": "C"})
    )


class RestoreForm(forms.Form):
    base = forms.IntegerField(required=False, widget=forms.HiddenInput)
    description = forms.CharField(label="Why? (optional)", required=False)


class CompareForm(forms.Form):
    def __init__(self, visit: Visit) -> None:
        head = visit.unit.head_number
        super().__init__({"from": visit.query("from") or max(head - 1, 1), "to": visit.query("to") or head})
        for name, least in (("from", 0), ("to", 1)):
            missing = {"max_value": f"The newest revision is {head}."}
            self.fields[name] = forms.IntegerField(min_value=least, max_value=head, error_messages=missing)


def history(visit: Visit) -> HttpResponse:
    page = visit.paginate(list_revisions(actor=visit.actor, unit=visit.unit))
    return visit.render("store/revisions/history.html", page=page, form=CompareForm(visit))


def compare(visit: Visit) -> HttpResponse:
    form = CompareForm(visit)
    if not form.is_valid():
        return visit.render("store/revisions/compare.html", form=form)
    old, new = _base(visit, form.cleaned_data["from"]), _revision(visit, form.cleaned_data["to"])
    return visit.render("store/revisions/compare.html", form=form, old=old, new=new, **comparison(visit, old, new))


def changed_fields(visit: Visit) -> HttpResponse:
    form = CompareForm(visit)
    if not form.is_valid():
        return visit.render("store/revisions/compare.html", form=form)
    base, new = form.cleaned_data["from"], _revision(visit, form.cleaned_data["to"])
    summary = field_summary(visit, _base(visit, base), new, whole=not visit.in_background)
    template = "store/revisions/fields.html" if visit.in_background else "store/revisions/all_fields.html"
    return visit.render(template, base=base, revision=new, **summary)


def review(visit: Visit) -> HttpResponse:
    revision = visit.revision
    form, in_inbox = ApprovalForm(visit.posted), bool(visit.query("inbox"))
    if form.is_valid():
        with refusals_in(form):
            act, done = VERDICTS.get(visit.request.POST.get("verdict", ""), VERDICTS["approve"])
            act(actor=visit.actor, revision=revision, **form.cleaned_data)
            if in_inbox and act is not approvals.add_comment:
                message = f"You {done} revision {revision.number} of {visit.unit.full_name}."
                undo = link(revision, "withdraw" if act is approvals.approve else "withdraw-request")
                return visit.redirect(next_address(visit, revision), message, undo=undo)
            return visit.redirect(visit.request.get_full_path(), f"You {done} revision {revision.number}.")
    bases = bases_of(revision)
    choices = _base_choices(bases)
    base = next((number for name, _, number in choices if name == visit.query("against")), bases.usual)
    return visit.render(
        "store/revisions/review.html",
        revision=revision,
        changes=changes(revision.mutations),
        form=form,
        in_inbox=in_inbox,
        refusal=_approval_refusal(visit, revision),
        last_approved=bases.approved,
        choices=choices,
        base=base,
        heading=_diff_heading(base, bases),
        comments=revision.comments.select_related("user"),
        crumbs=[(f"Revision {revision.number}", "")],
        **comparison(visit, _base(visit, base), revision),
        **plan_context(visit, revision),
    )


def withdraw(visit: Visit) -> HttpResponse:
    revision = visit.revision
    approvals.withdraw_approval(actor=visit.actor, revision=revision)
    return visit.redirect(link(revision), "You withdrew your approval.")


def withdraw_request(visit: Visit) -> HttpResponse:
    revision = visit.revision
    approvals.withdraw_change_request(actor=visit.actor, revision=revision)
    return visit.redirect(link(revision), "You withdrew your request for changes.")


def restore(visit: Visit) -> HttpResponse:
    """The button posts here. The form appears only if that fails, with what was typed and today's head."""
    visit.require(Role.EDITOR)
    number, form = visit.revision.number, RestoreForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            # A form that does not say which head the user saw gets base 0, so it is refused as stale.
            base, description = form.cleaned_data["base"] or 0, form.cleaned_data["description"]
            head, created = restore_revision(
                actor=visit.actor, unit=visit.unit, number=number, base_number=base, description=description
            )
            done = f"Restored revision {number} as revision {head.number}."
            return visit.redirect(link(head), done if created else "The head already has that text.")
    form.data = {**visit.request.POST.dict(), "base": visit.unit.head_number}
    label = f"Restore it over revision {visit.unit.head_number}"
    page = visit.render("form_page.html", form=form, heading=f"Restore revision {number}", label=label)
    page.status_code = 409
    return page


def download(visit: Visit) -> HttpResponse:
    revision = visit.revision
    toolchain = TOOLCHAINS.get(visit.unit.toolchain)
    filename = visit.unit.slug + (toolchain.extension if toolchain else "")
    return HttpResponse(
        encode(revision.text, revision.encoding),
        content_type="application/octet-stream",
        headers={"Content-Disposition": content_disposition_header(as_attachment=True, filename=filename)},
    )


def _revision(visit: Visit, number: int) -> Revision:
    return get_revision(actor=visit.actor, unit=visit.unit, number=number)


def _base(visit: Visit, number: int) -> Revision | None:
    return _revision(visit, number) if number else None


def _base_choices(bases: Bases) -> list[tuple[str, str, int]]:
    """Each revision worth comparing with, once: its name in the address, its label and its number."""
    named = [
        ("live", "Live", bases.live),
        ("approved", "Last approved", bases.approved),
        ("previous", "Previous", bases.previous),
    ]
    choices = {} if bases.usual else {0: ("nothing", "Nothing (none is approved)", 0)}
    for name, label, number in named:
        if number:
            choices.setdefault(number, (name, f"{label} ({number})", number))
    return list(choices.values())


def _diff_heading(base: int, bases: Bases) -> str:
    if not base:
        return "The whole text"
    if base == bases.live:
        return f"Changes since revision {base}, the live one"
    return f"Changes since revision {base}, the {'last approved' if base == bases.approved else 'previous one'}"


def _approval_refusal(visit: Visit, revision: Revision) -> str | None:
    if not visit.role.covers(Role.APPROVER):
        return f"Approving needs the approver role in {visit.space.slug}; yours is {visit.role}."
    return self_approval_refusal(actor=visit.actor, revision=revision)


urlpatterns = [
    route(f"{UNIT}/revisions", history, "unit-history"),
    route(f"{UNIT}/compare", compare, "unit-compare"),
    route(f"{UNIT}/field-changes", changed_fields, "unit-fields"),
    route(REVISION, review, "revision", FORM),
    route(f"{REVISION}/withdraw", withdraw, "revision-withdraw", WRITE),
    route(f"{REVISION}/withdraw-request", withdraw_request, "revision-withdraw-request", WRITE),
    route(f"{REVISION}/restore", restore, "revision-restore", WRITE),
    route(f"{REVISION}/download", download, "revision-download"),
]
