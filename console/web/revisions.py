"""A unit's history: listing, comparing, reviewing, approving and restoring revisions."""

from collections.abc import Callable

from django import forms
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from console.web import diff_rows
from console.web.fields import TextField, refusals_in
from console.web.findings import changes
from console.web.links import link
from console.web.visit import FORM, UNIT, WRITE, Visit, route
from functions.encoding import encode
from functions.toolchains import TOOLCHAINS
from units.models import Revision, Role
from units.queries.revisions import get_revision, last_approved_number, list_revisions, self_approval_refusal
from units.services import approvals
from units.services.revisions import restore_revision

REVISION = f"{UNIT}/revisions/<int:number>"
VERDICTS: dict[str, tuple[Callable[..., object], str]] = {
    "approve": (approvals.approve, "approved"),
    "changes": (approvals.request_changes, "requested changes to"),
    "comment": (approvals.add_comment, "commented on"),
}


class ApprovalForm(forms.Form):
    comment = TextField(label="Comment (optional)", required=False, widget=forms.Textarea({"rows": 2}))


class CompareForm(forms.Form):
    def __init__(self, visit: Visit) -> None:
        head = visit.unit.head_number
        super().__init__({"from": visit.query("from") or max(head - 1, 1), "to": visit.query("to") or head})
        for name in ("from", "to"):
            missing = {"max_value": f"The newest revision is {head}."}
            self.fields[name] = forms.IntegerField(min_value=1, max_value=head, error_messages=missing)


def history(visit: Visit) -> HttpResponse:
    page = visit.paginate(list_revisions(actor=visit.actor, unit=visit.unit))
    return visit.render("revisions/history.html", page=page, form=CompareForm(visit))


def compare(visit: Visit) -> HttpResponse:
    form = CompareForm(visit)
    if not form.is_valid():
        return visit.render("revisions/compare.html", form=form)
    old, new = (_revision(visit, form.cleaned_data[name]) for name in ("from", "to"))
    diff = diff_rows.compare(old.text, new.text)
    page = visit.paginate(diff.rows, diff_rows.PAGE_ROWS)
    return visit.render("revisions/compare.html", form=form, old=old, new=new, diff=diff, page=page)


def review(visit: Visit) -> HttpResponse:
    revision = _revision(visit, visit.keys["number"])
    form = ApprovalForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            act, done = VERDICTS.get(visit.request.POST.get("verdict", ""), VERDICTS["approve"])
            act(actor=visit.actor, revision=revision, **form.cleaned_data)
            return visit.redirect(link(revision), f"You {done} revision {revision.number}.")
    live = visit.unit.live_revision_number if visit.unit.live_revision_number < revision.number else 0
    last_approved, previous = max(last_approved_number(revision), live), revision.number - 1
    # Where approvals are required and none was ever given, the whole text is under review.
    usual = last_approved if last_approved or visit.space.required_approvals else previous
    against = visit.query("against")
    base = {"previous": previous, "approved": last_approved}.get(against, usual)
    diff = diff_rows.compare(_revision(visit, base).text if base else "", revision.text)
    return visit.render(
        "revisions/review.html",
        revision=revision,
        diff=diff,
        page=visit.paginate(diff.rows, diff_rows.PAGE_ROWS),
        changes=changes(revision.mutations),
        form=form,
        refusal=_approval_refusal(visit, revision),
        last_approved=last_approved,
        previous=previous,
        base=base,
        heading=_diff_heading(base, last_approved, live),
        comments=revision.comments.select_related("user"),
        crumbs=[(f"Revision {revision.number}", "")],
    )


def withdraw(visit: Visit) -> HttpResponse:
    revision = _revision(visit, visit.keys["number"])
    approvals.withdraw_approval(actor=visit.actor, revision=revision)
    return visit.redirect(link(revision), "You withdrew your approval.")


def withdraw_request(visit: Visit) -> HttpResponse:
    revision = _revision(visit, visit.keys["number"])
    approvals.withdraw_change_request(actor=visit.actor, revision=revision)
    return visit.redirect(link(revision), "You withdrew your request for changes.")


def restore(visit: Visit) -> HttpResponse:
    number = visit.keys["number"]
    # Without the head that the user saw, the base is one that no unit has, and the restore is refused as stale.
    base = visit.request.POST.get("base", "")
    base_number = int(base) if base.isdecimal() and len(base) < 10 else 0
    head, created = restore_revision(actor=visit.actor, unit=visit.unit, number=number, base_number=base_number)
    done = f"Restored revision {number} as revision {head.number}." if created else "The head already has that text."
    return visit.redirect(link(head), done)


def download(visit: Visit) -> HttpResponse:
    revision = _revision(visit, visit.keys["number"])
    toolchain = TOOLCHAINS.get(visit.unit.toolchain)
    filename = visit.unit.slug + (toolchain.extension if toolchain else "")
    return HttpResponse(
        encode(revision.text, revision.encoding),
        content_type="application/octet-stream",
        headers={"Content-Disposition": content_disposition_header(as_attachment=True, filename=filename)},
    )


def _revision(visit: Visit, number: int) -> Revision:
    return get_revision(actor=visit.actor, unit=visit.unit, number=number)


def _diff_heading(base: int, last_approved: int, live: int) -> str:
    if not base:
        return "The whole text"
    if base == live:
        return f"Changes since revision {base}, the live one"
    return f"Changes since revision {base}, the {'last approved' if base == last_approved else 'previous one'}"


def _approval_refusal(visit: Visit, revision: Revision) -> str | None:
    if not visit.role.covers(Role.APPROVER):
        return f"Approving needs the approver role in {visit.space.slug}; yours is {visit.role}."
    return self_approval_refusal(actor=visit.actor, revision=revision)


urlpatterns = [
    route(f"{UNIT}/revisions", history, "unit-history"),
    route(f"{UNIT}/compare", compare, "unit-compare"),
    route(REVISION, review, "revision", FORM),
    route(f"{REVISION}/withdraw", withdraw, "revision-withdraw", WRITE),
    route(f"{REVISION}/withdraw-request", withdraw_request, "revision-withdraw-request", WRITE),
    route(f"{REVISION}/restore", restore, "revision-restore", WRITE),
    route(f"{REVISION}/download", download, "revision-download"),
]
