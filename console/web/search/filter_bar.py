"""The filter bar above a list of units. All of its state is in the address."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Page
from django.db.models import QuerySet

from console.web.core.paging import page_number
from console.web.core.resource_names import short_label
from console.web.core.sorting import Sort
from console.web.core.visit import PAGE_SIZE, Visit
from functions.languages.where.operands import ATTRIBUTE, IDENTITY_FIELDS, attribute_names
from functions.languages.where.operators import contains_term
from units.common.counting import MOST_COUNTED, Tally, tally
from units.common.errors import Invalid
from units.common.sorting import UNIT_SORTS
from units.models import Filter, Role, Space, Unit
from units.search.queries.content import ResourceMatch
from units.search.queries.saved import get_saved, list_saved
from units.search.queries.selection import Selection
from units.search.queries.space_terms import held_to, space_held_to
from units.search.queries.text import leaving_out_damaged, matched_lines
from units.search.queries.where_fields import unit_fields

MOST_VALUES_SHOWN = 4
KEYWORDS = ("AND", "OR", "NOT", "IN", "LIKE", "ILIKE", "IS NULL", "IS NOT NULL", "NULL", "LEN(", "true", "false")
EXAMPLES = (
    ("where", "Labels.tier = 'web' AND Space.Labels.env != 'prod'", "By labels of the unit and of its space"),
    ("where", "LEN(ApplyGates) > 0", "Held by a gate"),
    ("where", "LEN(ApprovedBy) = 0 AND HeadRevisionNum > 1", "Changed, and not approved"),
    ("where", "UpgradeAvailable = true", "Behind their upstream"),
    ("where", "Live = true AND LiveRevisionNum < HeadRevisionNum", "Changed since they were applied"),
    ("where", "Labels.team IS NULL", "Without a label"),
    ("where", "Text ~ 'TODO|FIXME' AND NOT Space.Labels.env = 'dev'", "By their text, comments included"),
    ("where_data", "**.privileged = true", "A key at any depth"),
    ("where_data", "**.containers.*.|resources.limits IS NULL", "A container without limits"),
    ("where_data", "spec.replicas < 2", "Fewer than two replicas"),
    ("where_data", f"{ATTRIBUTE}container-image-reference IN ('', ':latest')", "An image that is not pinned"),
    (
        "where_data",
        "spec.template.spec.containers.*.resources.limits.memory > '256Mi'",
        "Quantities compare as amounts",
    ),
    ("where_data", "spec.template.spec.containers.*.|securityContext.runAsNonRoot != true", "False, or missing"),
)


@dataclass(frozen=True)
class Fault:
    """An error, and the expression cut at its column."""

    field: str
    message: str
    before: str = ""
    after: str = ""


class FilterBar:
    def __init__(self, visit: Visit, folder: str = "") -> None:
        self.visit, self.folder = visit, folder
        self.name, self.image = visit.query("name")[:255], visit.query("image")[:255]
        # Blanks around the text count, so that `port: 80 ` does not find 8080.
        self.text = visit.request.GET["text"].replace("\0", "") if visit.query("text") else ""
        self.typed = Selection(visit.query("where"), visit.query("where_data"), visit.query("resource_type"))
        self.opened: Filter | None = None
        if slug := visit.query("filter"):
            self.opened = get_saved(Filter, actor=visit.actor, organization=visit.organization, slug=slug)
            if not any(name in visit.request.GET for name in asdict(self.typed)):
                self.typed = Selection.of_filter(self.opened)
        self.sort = Sort.asked(visit, UNIT_SORTS)
        self.tally = Tally(0)
        self.unsearched: list[str] = []  # the units whose text is damaged
        self.fault: Fault | None = None
        self.selection = self.typed
        try:
            self.selection = self._shortcuts().narrowed(self.typed, visit.actor).containing(self.text, visit.actor)
            self.selection = self.selection.in_folder(folder, visit.actor)
            self.selection.check(visit.actor)
        except Invalid as error:
            self.fault = self._fault(error)

    @property
    def is_filtered(self) -> bool:
        """By more than the folder."""
        return bool(self.typed or self.name or self.image or self.text)

    def _name_fields(self) -> list[str]:
        return ["Slug", "DisplayName"]

    def _shortcuts(self) -> Selection:
        by_name = " OR ".join(contains_term(field, self.name) for field in self._name_fields()) if self.name else ""
        return Selection(by_name, contains_term(f"{ATTRIBUTE}container-image", self.image) if self.image else "")

    def _fault(self, error: Invalid) -> Fault:
        text = str(self.typed.to_json().get(error.field or "", ""))
        cut = (text[: error.column - 1], text[error.column - 1 :] or " ") if error.column else ()
        return Fault(error.field or "", str(error), *cut)

    def page(self, units: QuerySet[Unit]) -> Page[Any]:
        """The page of matching units that the address asks for, each with what matched as `found` and `lines`."""
        if self.fault:
            return self.visit.paginate(units.none())
        with leaving_out_damaged(self.unsearched):
            units = self.selection.on_records(units, self.visit.actor).order_by(*self.sort.order)
        if search := self.selection.content_search():
            units = search.first(units, max(page_number(self.visit.query("page")) * PAGE_SIZE, MOST_COUNTED) + 1)
        page = self.visit.paginate(units)
        self.tally = tally(units) if page.has_next() else Tally.of(page.end_index())
        self.show_matches(list(page))
        return page

    def show_matches(self, page: Sequence[Any]) -> None:
        shown = Unit.objects.among(unit.pk for unit in page)
        with leaving_out_damaged([]):  # One that is shown has matched by something other than its text.
            lines = matched_lines(shown, self.selection.where, MOST_VALUES_SHOWN + 1)
        if lines:
            for unit in page:
                own = lines.get(unit.pk, [])
                unit.lines, unit.has_more_lines = own[:MOST_VALUES_SHOWN], len(own) > MOST_VALUES_SHOWN
        if search := self.selection.content_search():
            matches = search.matches(shown)
            for unit in page:
                values = _values(matches.get(unit.pk, []))
                unit.found, unit.more_found = values[:MOST_VALUES_SHOWN], len(values[MOST_VALUES_SHOWN:])

    @property
    def parts(self) -> list[tuple[str, str]]:
        return [(name, text) for name, text in asdict(self.selection).items() if text]

    @cached_property
    def may(self) -> dict[str, bool]:
        """Whether the user holds each role somewhere in the list's scope."""
        visit = self.visit
        spaces: QuerySet[Any] = visit.organization.spaces.undeleted().open_to(visit.actor).order_by()
        held = {visit.role} if "space" in visit.kwargs else set(spaces.values_list("actor_role", flat=True).distinct())
        return {role.value: any(Role(each).covers(role) for each in held) for role in Role}

    @property
    def query(self) -> str:
        return selection_query(self.selection)

    @property
    def saving_query(self) -> str:
        """For the search page that saves the filter. That page covers every space, so this names the bar's own."""
        selection = self.selection
        if space := self.visit.space_if_named:
            selection = held_to(space, selection, self.visit.actor)
        return urlencode(asdict(selection) | ({"filter": self.opened.slug} if self.opened else {}))

    @cached_property
    def only_in(self) -> Space | None:
        return space_held_to(self.typed.where, actor=self.visit.actor, organization=self.visit.organization)

    @property
    def saved_filters(self) -> QuerySet[Filter]:
        return list_saved(Filter, actor=self.visit.actor, organization=self.visit.organization)

    @cached_property
    def help(self) -> dict[str, object]:
        fields, attributes = list(unit_fields(self.visit.actor)), attribute_names()
        return {
            "examples": [(urlencode({name: text}), text, purpose) for name, text, purpose in EXAMPLES],
            "fields": fields,
            "attributes": attributes,
            "unit_words": [*fields, *KEYWORDS],
            "content_words": [*IDENTITY_FIELDS, *(ATTRIBUTE + name for name in attributes), *KEYWORDS],
        }


def selection_query(selection: Selection) -> str:
    return urlencode({name: text for name, text in asdict(selection).items() if text})


def _values(matches: list[ResourceMatch]) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for resource, hits in matches:
        label = short_label(resource.type, resource.short_name)
        rows += [{"resource": label, "path": path, "value": value} for path, value in dict(hits).items()]
        rows += [{"resource": label}] if label and not hits else []
    return rows
