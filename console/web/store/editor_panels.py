"""The panels beside the editor. Each is sent the unsaved text, answers with a fragment, and stores nothing."""

import json
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse, QueryDict

from console.common.scope import SPACE, UNIT
from console.web.core.diff_rows import compare
from console.web.core.resource_names import resource_name, resource_type
from console.web.core.visit import WRITE, Visit, route
from console.web.functions.functions import STEP, what_came_of
from console.web.functions.invocation_forms import InvocationForm
from console.web.store.blame import blamed_lines
from console.web.store.editor import BOM, EditForm, NewUnitForm, edited_text, too_long
from functions.api import versioned_name
from functions.catalog.workload_form import workloads
from functions.errors import EngineError
from functions.model.config import Config
from functions.text.diff import line_opcodes, split_lines
from functions.toolchains.table import TOOLCHAINS, parse_config
from units.common.errors import NotFound
from units.functions.queries import pinned
from units.models import Revision, Role, Unit
from units.policy.queries.unsaved import check_unsaved, try_unsaved
from units.store.services.blame import blame_revision


@dataclass(frozen=True)
class EditorContent:
    """The editor's content."""

    unit: Unit  # not stored, if it is new
    text: str  # as it would be saved
    base: Revision | None
    fields: QueryDict

    @classmethod
    def of(cls, visit: Visit) -> "EditorContent":
        fields = visit.request.POST
        if "unit" in visit.kwargs:
            base, text = edited_text(visit, EditForm(fields))
            return cls(visit.unit, text, base, fields)
        visit.require(Role.EDITOR)
        form = NewUnitForm(fields)
        form.is_valid()  # whichever fields are valid so far go into the functions' context
        known = {name: value for name, value in form.cleaned_data.items() if name in ("slug", "labels")}
        if fields.get("toolchain") not in TOOLCHAINS:
            raise NotFound("No such toolchain.")
        return cls(Unit(space=visit.space, toolchain=fields["toolchain"], **known), form.typed, None, fields)

    def parse(self) -> Config:
        return parse_config(self.unit.toolchain, self.text)


def preview(visit: Visit) -> HttpResponse:
    """The checks, the diff and the outline."""
    typed = EditorContent.of(visit)
    context: dict[str, Any] = {"base": typed.base, "blank": not typed.text.strip()}
    if typed.base and not too_long(typed.text):
        context["diff"] = compare(typed.base.text, typed.text)
        blocks = line_opcodes(_editor_lines(typed.base.text), _editor_lines(typed.text))
        context["kept"] = json.dumps([(was, now, end - was) for tag, was, end, now, _ in blocks if tag == "equal"])
    try:
        config = typed.parse()
    except EngineError as error:
        return visit.render("store/editor/preview.html", fault=error, **context)
    checked = check_unsaved(actor=visit.actor, unit=typed.unit, config=config)
    if checked.triggered.mutators:
        context["trigger_diff"] = compare(config.text, checked.triggered.config.text)
    outline = json.dumps(
        [(resource_type(each.type), resource_name(each.name), each.line()) for each in config.resources]
    )
    return visit.render(
        "store/editor/preview.html", resources=config.resources, checked=checked, outline=outline, **context
    )


def attributes(visit: Visit) -> HttpResponse:
    """The form for one workload, after the change that was asked for, if any."""
    visit.require(Role.EDITOR)
    typed = EditorContent.of(visit)
    context: dict[str, Any] = {}
    try:
        found = workloads(typed.parse())
    except EngineError as error:
        return visit.render("store/editor/attributes.html", fault=error)
    label = typed.fields.get("workload", "")
    if setter := typed.fields.get("setter"):
        try:
            if label not in found:
                raise EngineError("that workload is no longer in the text")
            changed = found[label].changed(setter, typed.fields.getlist("argument"))
        except EngineError as error:
            context["refusal"] = str(error)
        else:
            found, context["edits"] = workloads(changed), _edits(typed.text, changed.text)
    label = label if label in found else next(iter(found), "")
    return visit.render(
        "store/editor/attributes.html", labels=list(found), label=label, workload=found.get(label), **context
    )


def try_function(visit: Visit) -> HttpResponse:
    typed = EditorContent.of(visit)
    run, read_only = "run" in typed.fields, not visit.role.covers(Role.EDITOR)
    step = InvocationForm(typed.fields, STEP, typed.unit.toolchain, visit.library, validate=run, read_only=read_only)
    context: dict[str, Any] = {}
    if run and step.is_valid():
        try:
            config = typed.parse()
        except EngineError as error:
            context["fault"] = error
        else:
            [invocation] = pinned(visit.organization.pk, [step.invocation()])
            outcome = try_unsaved(actor=visit.actor, unit=typed.unit, config=config, invocation=invocation)
            context = what_came_of(outcome, step.invocation(), typed.text)
            if outcome.success and outcome.changed:
                context["edits"] = _edits(typed.text, outcome.config.text)
                context["used"] = versioned_name(invocation)
    return visit.render("store/editor/try.html", step=step, function=step.signature, in_editor=True, **context)


def margin(visit: Visit) -> HttpResponse:
    """The blame of the revision that the edit is based on: its writers, and for each line the position of one."""
    revision = visit.revision
    positions: dict[tuple[Revision, str], int] = {}
    lines = [
        positions.setdefault((found.revision, found.means), len(positions)) if (found := line.attribution) else None
        for line in blamed_lines(revision.text, blame_revision(actor=visit.actor, revision=revision))
    ]

    return visit.render("store/editor/margin.html", lines=json.dumps(lines), writers=list(positions))


def _editor_lines(text: str) -> list[str]:
    """As the editor holds them, with no byte order mark and one kind of line ending."""
    return split_lines(text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n"))


def _edits(old: str, new: str) -> str:
    """As JSON, each stretch of rows to replace: the first, the one after the last, and the new text."""
    lines = _editor_lines(new)
    blocks = line_opcodes(_editor_lines(old), lines)
    return json.dumps([(at, end, "".join(lines[first:last])) for tag, at, end, first, last in blocks if tag != "equal"])


urlpatterns = [
    *(
        route(f"{prefix}/{page}", view, f"{name}-{page}", WRITE)
        for prefix, name in ((f"{SPACE}/new-unit", "space-new-unit"), (UNIT, "unit"))
        for page, view in (("preview", preview), ("attributes", attributes), ("try", try_function))
    ),
    route(f"{UNIT}/margin/<int:number>", margin, "unit-margin"),
]
