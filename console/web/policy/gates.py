"""A revision's gates: their panel, the lines they point at, and checking again. Also their template tags."""

from collections.abc import Iterable
from uuid import UUID

from django import template
from django.http import HttpResponse

from console.common.scope import REVISION
from console.web.core.addresses import link
from console.web.core.visit import WRITE, Visit, route
from functions.text.diff import split_lines
from units.models import Revision, Unit
from units.policy.queries.gates import Gates, gates_for, load_gates
from units.policy.services.triggers import check_revision

LINES_AROUND = 30

register = template.Library()
register.filter(gates_for)


@register.simple_tag
def gates_of(records: Iterable[Unit | Revision]) -> dict[UUID, Gates]:
    """The gates of a list's revisions, or of its units' heads, for the filter `of`."""
    return load_gates([(each.head if isinstance(each, Unit) else each).pk for each in records])


@register.filter
def of(gates: dict[UUID, Gates], revision: Revision) -> Gates:
    return gates[revision.pk]


def panel(visit: Visit) -> HttpResponse:
    return visit.render("policy/gates/panel.html", revision=visit.revision, in_editor=visit.query("in") == "editor")


def line(visit: Visit) -> HttpResponse:
    revision, number = visit.revision, visit.kwargs["line"]
    first = max(number - LINES_AROUND, 1)
    lines = split_lines(revision.text)[first - 1 : number + LINES_AROUND]
    rows = [(position, text.rstrip("\r\n")) for position, text in enumerate(lines, first)]
    crumbs = [(f"Revision {revision.number}", link(revision)), (f"Line {number}", "")]
    return visit.render("policy/gates/line.html", revision=revision, line=number, rows=rows, crumbs=crumbs)


def check(visit: Visit) -> HttpResponse:
    revision = visit.revision
    check_revision(actor=visit.actor, revision=revision)
    return visit.redirect(link(revision), f"Checking revision {revision.number}.")


urlpatterns = [
    route(f"{REVISION}/gates", panel, "revision-gates"),
    route(f"{REVISION}/lines/<int:line>", line, "revision-line"),
    route(f"{REVISION}/check", check, "revision-check", WRITE),
]
