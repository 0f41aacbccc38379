"""Writing a unit's text: a new unit, or an edit.

The forms are sent in the background and answered with a fragment, so the editor is never replaced and no refusal can
lose its text.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpResponse

from console.common.scope import SPACE, UNIT
from console.web.changesets.proposals import Proposing, RecordFields, Replaced, is_proposal, propose
from console.web.core.addresses import link
from console.web.core.diff_rows import Diff, compare
from console.web.core.fields import LabelsField, NamingForm, TextField, refusals_in
from console.web.core.visit import FORM, WRITE, Visit, route
from functions.limits import LIMITS
from functions.merge.three_way import Merged
from functions.text.encoding import first_misfit, written_encoding
from functions.text.lines import bare_lines, restore_layout
from functions.toolchains.table import TOOLCHAINS
from units.changesets.services.edits import Edit
from units.common import clean
from units.common.errors import Invalid, StaleHead
from units.functions.queries import writers_of
from units.models import ItemAction, Revision, Role
from units.store.queries.edits import merged_with_head
from units.store.queries.revisions import get_revision
from units.store.services.revisions import reread_head, save_text
from units.store.services.units import NewUnit, create_unit

BOM = "\ufeff"


class SourceField(TextField):
    """Config text. All its faults are left to the engine, which can name their line."""

    def __init__(self) -> None:
        super().__init__(required=False, strip=False)
        self.validators = []


class TextForm(forms.Form):
    text = SourceField()
    description = forms.CharField(
        label="Description (optional)",
        required=False,
        widget=forms.TextInput({"placeholder": "Why this change?", "autocomplete": "off", "form": "unit-form"}),
    )

    @property
    def typed(self) -> str:
        """The text, whether or not the other fields are valid."""
        return str(self.fields["text"].to_python(self["text"].value()))


class NewUnitForm(TextForm):
    slug = NamingForm.base_fields["slug"]
    toolchain = forms.ChoiceField(choices=lambda: [(name, name) for name in TOOLCHAINS])
    labels = LabelsField()


class EditForm(TextForm):
    base = forms.IntegerField(widget=forms.HiddenInput)
    # Sent by the button with which a user who has seen a conflict chooses to save, with the digest of the text shown.
    replace = forms.IntegerField(required=False)
    result = forms.CharField(required=False)
    # Sent by the button with which a user who has been warned agrees to the file's new encoding.
    convert = forms.CharField(required=False)


class RereadForm(forms.Form):
    base = forms.IntegerField()
    encoding = forms.CharField()


@dataclass(frozen=True)
class EditConflict:
    """An edit of `base`, after someone has saved `head`."""

    base: Revision
    head: Revision
    merged: Merged | None
    text: str  # what saving on top would store

    @classmethod
    def of(cls, toolchain: str, base: Revision, head: Revision, typed: str) -> "EditConflict":
        merged = merged_with_head(base, head, clean.config(toolchain, typed))
        return cls(base, head, merged, merged.config.text if merged else typed)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def theirs(self) -> Diff:
        return compare(self.base.text, self.head.text)

    @property
    def result(self) -> Diff:
        return compare(self.head.text, self.text)


def create(visit: Visit) -> HttpResponse:
    proposal, outcome = Proposing(visit), dict[str, Any]()
    form = NewUnitForm(visit.posted, initial=proposal.initial)
    # Under another name it would be a second item.
    form.fields["slug"].widget.attrs["readonly"] = bool(proposal.seen)
    if visit.posted is None:
        visit.require(Role.EDITOR)
    if form.is_valid():
        with refusals_in(form):
            try:
                if not is_proposal(visit):
                    new = NewUnit(**form.cleaned_data, contributors=_writers(visit))
                    unit = create_unit(actor=visit.actor, space=visit.space, new=new)
                    return visit.redirect(link(unit), f"Created unit {unit.slug}.")
                if not isinstance(done := _propose_new(visit, form), Replaced):
                    return done
                outcome["replaced"] = done
            except Invalid as error:
                outcome["fault"] = _fault_in_text(error)
    template = "store/editor/outcome.html" if visit.in_background else "store/editor/new.html"
    crumbs = [("New unit", "")]
    return visit.render(
        template, form=form, proposal=proposal, toolchains=TOOLCHAINS.values(), crumbs=crumbs, **outcome
    )


def _propose_new(visit: Visit, form: NewUnitForm) -> HttpResponse | Replaced:
    visit.require(Role.EDITOR)
    record = RecordFields(visit.posted)
    if not record.is_valid():
        raise Invalid(" ".join(f"{name.capitalize()}: {errors[0]}" for name, errors in record.errors.items()))
    given = {name: value for name, value in record.cleaned_data.items() if name in visit.request.POST}
    given["contributors"] = _writers(visit)
    return propose(visit, Edit(space=visit.space, action=ItemAction.CREATE, **form.cleaned_data, **given))


def edit(visit: Visit) -> HttpResponse:
    head = visit.unit.head
    if visit.posted is None:
        initial = {"text": head.text.removeprefix(BOM), "base": head.number, **Proposing(visit).initial}
        return _editor(visit, EditForm(initial=initial))
    form = EditForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            try:
                if is_proposal(visit):
                    return _propose(visit, form)
                try:
                    return _save(visit, form, head)
                except StaleHead as stale:
                    return _save(visit, form, stale.head)
            except Invalid as error:
                return _editor(visit, form, fault=_fault_in_text(error))
    return _editor(visit, form)


def _propose(visit: Visit, form: EditForm) -> HttpResponse:
    """On the revision that the editor was opened on. If the head has moved, the change set says so and merges it."""
    visit.require(Role.EDITOR)
    base, text = edited_text(visit, form)
    if text == base.text and not visit.request.POST.get("seen_item"):
        raise Invalid("The text is unchanged, so there is nothing to propose.")
    what = {"text": text, "base_number": base.number, "description": form.cleaned_data["description"]}
    what["contributors"] = _writers(visit)
    done = propose(visit, Edit(space=visit.space, slug=visit.unit.slug, action=ItemAction.UPDATE, **what))
    return _editor(visit, form, replaced=done) if isinstance(done, Replaced) else done


def _save(visit: Visit, form: EditForm, head: Revision) -> HttpResponse:
    """Save on `head`, unless the user has yet to see a merge or a change of encoding that this takes."""
    visit.require(Role.EDITOR)
    base, text = edited_text(visit, form)
    sent = form.cleaned_data
    if base.number != head.number:
        conflict = EditConflict.of(visit.unit.toolchain, base, head, text)
        if (sent["replace"], sent["result"]) != (head.number, conflict.digest):
            return _editor(visit, form, conflict=conflict)
        text = conflict.text
    recoding = None if too_long(text) else _recoding(head, text)
    if recoding and sent["convert"] != recoding["after"]:
        return _editor(visit, form, recoding=recoding)
    revision, created = save_text(
        actor=visit.actor,
        unit=visit.unit,
        text=text,
        encoding=recoding["after"] if recoding else None,
        base_number=head.number,
        description=sent["description"],
        contributors=_writers(visit),
    )
    if created:
        return visit.redirect(link(revision), f"Saved revision {revision.number}.")
    return visit.redirect(link(visit.unit), "The text is unchanged, so no revision was made.")


def _writers(visit: Visit) -> set[int]:
    """Of the saved functions whose results were put into the text."""
    return writers_of(visit.organization.pk, visit.request.POST.get("used", "").split())


def _recoding(head: Revision, text: str) -> dict[str, Any] | None:
    """How saving the text would change the file's encoding, and which character is the cause."""
    before, after = written_encoding(head.text, head.encoding), written_encoding(text, head.encoding)
    if before == after:
        return None
    offset = first_misfit(text, head.encoding)
    cause = {} if offset is None else {"character": text[offset], "line": len(bare_lines(text[:offset]))}
    return {"before": before, "after": after, **cause}


def reread(visit: Visit) -> HttpResponse:
    """Correct or confirm the head's encoding."""
    visit.require(Role.EDITOR)
    form = RereadForm(visit.posted)
    if form.is_valid():
        with refusals_in(form):
            revision, created = reread_head(
                actor=visit.actor,
                unit=visit.unit,
                encoding=form.cleaned_data["encoding"],
                base_number=form.cleaned_data["base"],
            )
            done = f"Saved revision {revision.number}, read as" if created else "The text is already read as"
            return visit.redirect(link(visit.unit), f"{done} {revision.encoding}.")
    return visit.render("store/editor/reread_refused.html", form=form)


def edited_text(visit: Visit, form: EditForm) -> tuple[Revision, str]:
    """The revision that the editor was opened on, and the typed text with that revision's BOM and line endings."""
    form.is_valid()  # Cleans the base, whatever is wrong with the other fields. No revision has the number 0.
    base = get_revision(actor=visit.actor, unit=visit.unit, number=form.cleaned_data.get("base", 0))
    text = form.typed
    return base, text if too_long(text) else restore_layout(text, base.text)


def too_long(text: str) -> bool:
    """Whether the engine is sure to refuse the text, so that lining it up with another would be wasted."""
    return len(text) > LIMITS.unit_bytes


def _fault_in_text(error: Invalid) -> Invalid:
    """The error if it is about the text; any other is raised again, for its field to show."""
    if error.field != "Data":
        raise error
    return error


def _editor(visit: Visit, form: EditForm, **outcome: Any) -> HttpResponse:
    template = "store/editor/outcome.html" if visit.in_background else "store/editor/edit.html"
    toolchain = TOOLCHAINS.get(visit.unit.toolchain)
    syntax = toolchain.syntax if toolchain else "text"
    return visit.render(template, form=form, syntax=syntax, proposal=Proposing(visit), **outcome)


urlpatterns = [
    route(f"{SPACE}/new-unit", create, "space-new-unit", FORM),
    route(UNIT, edit, "unit", FORM),
    route(f"{UNIT}/encoding", reread, "unit-encoding", WRITE),
]
