"""Reviewing one revision: what it changes, and approving, requesting changes, commenting and taking that back."""

from typing import Any

from django import forms
from django.http import HttpResponse

from console.common.scope import REVISION
from console.web.core import diff_rows
from console.web.core.addresses import link
from console.web.core.fields import TextField, refusals_in
from console.web.core.findings import changes
from console.web.core.paging import paginate
from console.web.core.threads import Thread, as_threads, discuss
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.policy.reviews import filter_query, next_address, plan_context
from console.web.store.comparisons import PAGE_LINES, base_revision, comparison
from units.common.errors import Conflict
from units.delivery.services.destinations import destination
from units.models import Revision, Role, Unit
from units.policy.queries.approvals import address_of, standing_of
from units.policy.queries.reviews import Bases, bases_of, comments_on, earlier_comments
from units.policy.queries.rules import needs_of
from units.policy.services import approvals
from units.store.queries.addresses import address_digest

PLACE_ON_PAGE = ("inbox", "against", "view", "page")


class VerdictForm(forms.Form):
    comment = TextField(
        label="Comment (optional)", required=False, widget=forms.Textarea({"rows": 3, "aria-keyshortcuts": "C"})
    )


def review(visit: Visit) -> HttpResponse:
    revision, unit, form = visit.revision, visit.unit, VerdictForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            return _give_verdict(visit, revision, form.cleaned_data["comment"])
    bases, standing = bases_of(revision), standing_of(actor=visit.actor, revision=revision)
    choices = _base_choices(bases)
    # A text that was never approved is all under review, but the latest edit is still what to read first.
    usual = bases.usual or bases.previous
    base = next((number for name, _, number in choices if name == visit.query("against")), usual)
    old, damaged_base = base_revision(visit, base), 0
    if old and not old.is_sound():  # The revision that mends a unit must still be reviewed.
        old, base, damaged_base = None, 0, base
    whole = paginate(diff_rows.compare("", revision.text).rows, "1", PAGE_LINES) if base and not bases.usual else None
    lacks_role = f"Approving needs the approver role in {visit.space.slug}; yours is {visit.role}."
    comments = list(comments_on(revision))
    on_lines = as_threads(
        (each for each in comments if each.line), lambda first: Thread(resolved=bool(first.resolved_at))
    )
    return visit.render(
        "store/revisions/review.html",
        revision=revision,
        changes=changes(revision.mutations),
        form=form,
        in_inbox=bool(visit.query("inbox")),
        filter_query=filter_query(visit),
        standing=standing,
        needs=needs_of([revision.pk])[revision.pk],
        refusal=standing.refusal if visit.role.covers(Role.APPROVER) else lacks_role,
        address=address_digest(Unit.objects.filter(pk=unit.pk)),
        destination=destination(unit, address_of(unit)) if unit.target else "",
        last_approved=bases.approved,
        whole=whole,
        choices=choices,
        base=base,
        damaged_base=damaged_base,
        heading=_diff_heading(base, bases),
        comments=[each for each in comments if not each.line],
        open_threads=[each for each in on_lines if not each.resolved],
        may_discuss=visit.role.covers(Role.EDITOR),
        thread_url=link(revision, "threads"),
        back=link(revision) + filter_query(visit, **{name: visit.query(name) for name in PLACE_ON_PAGE}),
        earlier_comments=earlier_comments(revision),
        crumbs=[(f"Revision {revision.number}", "")],
        **comparison(visit, old, revision, on_lines),
        **plan_context(visit, revision),
    )


def _give_verdict(visit: Visit, revision: Revision, comment: str) -> HttpResponse:
    sent, unit, stay = visit.request.POST, visit.unit, visit.request.get_full_path()
    which = f"revision {revision.number}" + (f" of {unit.full_name}" if visit.query("inbox") else "")
    if sent.get("verdict") == "comment":
        approvals.add_comment(actor=visit.actor, revision=revision, comment=comment)
        return visit.redirect(stay, f"You commented on revision {revision.number}.")
    if sent.get("verdict") == "changes":
        request = approvals.request_changes(actor=visit.actor, revision=revision, comment=comment)
        message, undo = f"You requested changes to {which}.", "withdraw-request"
        if head := request.carried_to:
            message, stay = f"{message} Revision {head.number} has replaced it, and is held back too.", link(unit.head)
        elif revision.number != unit.head_number:
            message += f" That does not hold back the head, revision {unit.head_number}."
    else:
        if sent.get("address") not in (None, address_digest(Unit.objects.filter(pk=unit.pk))):
            raise Conflict(
                "The unit or its destination has changed since you opened this page. Check it, then approve."
            )
        approvals.approve(actor=visit.actor, revision=revision, comment=comment)
        message, undo = f"You approved {which}.", "withdraw"
        if revision.number != unit.head_number:
            message += f" That does not cover the head, revision {unit.head_number}."
    onward = next_address(visit, revision) if visit.query("inbox") else stay
    return visit.redirect(onward, message, undo=f"{link(revision, undo)}?undo=1")


def threads(visit: Visit) -> HttpResponse:
    """Start a thread on a line, reply to one, or resolve or reopen it with a last word."""
    actor, revision = visit.actor, visit.revision

    def act(sent: dict[str, Any]) -> int | None:
        thread: int | None = sent["thread"]
        if sent["comment"] or not sent["step"]:
            added = approvals.add_comment(
                actor=actor, revision=revision, comment=sent["comment"], line=sent["line"], reply_to=thread
            )
            thread = added.reply_to_id or added.pk
        if thread and sent["step"]:
            approvals.resolve_thread(
                actor=actor, revision=revision, comment_id=thread, resolved=sent["step"] == "resolve"
            )
        return thread

    return discuss(visit, act, link(revision))


def withdraw(visit: Visit) -> HttpResponse:
    revision = visit.revision
    approvals.withdraw_approval(actor=visit.actor, revision=revision, undo=bool(visit.query("undo")))
    return visit.redirect(link(revision), "You withdrew your approval.")


def withdraw_request(visit: Visit) -> HttpResponse:
    revision, undo = visit.revision, bool(visit.query("undo"))
    approvals.withdraw_change_request(actor=visit.actor, revision=revision, undo=undo)
    restored = undo and revision.approvals.filter(user=visit.actor.person).exists()
    remark = " Your approval stands again." if restored else ""
    return visit.redirect(link(revision), f"You withdrew your request for changes.{remark}")


def _base_choices(bases: Bases) -> list[tuple[str, str, int]]:
    """Each revision worth comparing with, once: its name in the address, its label and its number."""
    named = [
        ("live", "Live", bases.live),
        ("approved", "Last approved", bases.approved),
        ("previous", "Previous", bases.previous),
        ("passed", "Last to pass the rules", bases.usual),
    ]
    choices: dict[int, tuple[str, str, int]] = {}
    for name, label, number in named:
        if number:
            choices.setdefault(number, (name, f"{label} ({number})", number))
    return [*choices.values(), *([] if bases.usual else [("nothing", "Nothing (none is approved)", 0)])]


def _diff_heading(base: int, bases: Bases) -> str:
    if not base:
        return "The whole text"
    if base == bases.live:
        return f"Changes since revision {base}, the live one"
    if base not in (bases.approved, bases.previous):
        return f"Changes since revision {base}, the last to pass the approval rules"
    return f"Changes since revision {base}, the {'last approved' if base == bases.approved else 'previous one'}"


urlpatterns = [
    route(REVISION, review, "revision", FORM),
    route(f"{REVISION}/threads", threads, "revision-threads", WRITE),
    route(f"{REVISION}/withdraw", withdraw, "revision-withdraw", WRITE),
    route(f"{REVISION}/withdraw-request", withdraw_request, "revision-withdraw-request", WRITE),
]
