"""A unit's text, with who last set each value beside it."""

from dataclasses import dataclass

from django.http import HttpResponse

from console.common.scope import REVISION, UNIT
from console.web.core.visit import Visit, route
from functions.mutations.line_blame import BlamedLine
from functions.text.lines import bare_lines
from units.store.queries.blame import Attribution
from units.store.queries.revisions import get_revision
from units.store.services.blame import blame_revision

PAGE_LINES = 2000


@dataclass
class Line:
    number: int
    text: str
    attribution: Attribution | None = None  # None where the line holds no value
    starts_run: bool = False  # its attribution differs from the one before


def blamed_lines(text: str, found: list[Attribution]) -> list[Line]:
    """A line with several values goes to the newest of them."""
    lines = [Line(number, line) for number, line in enumerate(bare_lines(text.rstrip("\r\n")), 1)]
    for attribution in sorted(found, key=lambda each: each.revision.number):
        if attribution.value.line <= len(lines) or not isinstance(attribution.value, BlamedLine):
            lines[min(attribution.value.line, len(lines)) - 1].attribution = attribution
    previous = None
    for line in lines:
        if line.attribution:
            writer = (line.attribution.revision.number, line.attribution.means)
            line.starts_run, previous = writer != previous, writer
    return lines


def blame(visit: Visit) -> HttpResponse:
    number = visit.kwargs.get("number", visit.unit.head_number)
    revision = get_revision(actor=visit.actor, unit=visit.unit, number=number)
    lines = blamed_lines(revision.text, blame_revision(actor=visit.actor, revision=revision))
    page = visit.paginate(lines, PAGE_LINES)
    if first := next((line for line in page if line.attribution), None):
        first.starts_run = True
    return visit.render(
        "store/units/blame.html", page=page, revision=revision, tab="unit-blame", crumbs=[("Blame", "")]
    )


urlpatterns = [route(f"{UNIT}/blame", blame, "unit-blame"), route(f"{REVISION}/blame", blame, "revision-blame")]
