"""The query parameters and body fields that select units."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped
from console.api.core.fields import RawText, Shape, Text
from console.api.core.paging import page
from console.api.core.records import RecordsQuery
from units.common.errors import Invalid
from units.models import Unit
from units.search.queries.saved import with_filter
from units.search.queries.selection import Selection
from units.search.queries.text import leaving_out_damaged

ON_RECORDS = "A where expression on the record's fields, such as `Labels.tier = 'web'`."
ON_CONTENT = "A where expression on the content, such as `spec.replicas > 1`."
IN_TEXT = "Only units whose head holds this text, in any case, comments included. No character is special."
OF_TYPE = "Look only at resources of this type, such as `apps/v1/Deployment`."
SAVED = "The slug of a saved filter. The other parts of the selection narrow it."

_PARAMETERS = {"Where": "where", "WhereData": "where_data", "ResourceType": "resource_type"}


class WhereQuery(RecordsQuery):
    where = RawText(required=False, help_text=ON_RECORDS)


class SelectionQuery(Shape):
    where = RawText(required=False, help_text=ON_RECORDS)
    where_data = RawText(required=False, help_text=ON_CONTENT)
    resource_type = Text(required=False, help_text=OF_TYPE)
    text = RawText(required=False, help_text=IN_TEXT)
    filter = Text(required=False, help_text=SAVED)
    folder = RawText(required=False, help_text="Only units whose path lies in this folder, at any depth.")


class UnitsQuery(SelectionQuery, RecordsQuery):
    pass


class SelectionFields(Shape):
    Where = RawText(source="where", required=False, help_text=ON_RECORDS)
    WhereData = RawText(source="where_data", required=False, help_text=ON_CONTENT)
    ResourceType = Text(source="resource_type", required=False, help_text=OF_TYPE)


def take_selection(view: Scoped, values: dict[str, Any]) -> Selection:
    """Remove the selection from a checked query or body."""
    own = Selection(**{name: values.pop(name, "") for name in _PARAMETERS.values()})
    own = own.containing(values.pop("text", ""), view.actor).in_folder(values.pop("folder", ""), view.actor)
    return with_filter(own, actor=view.actor, organization=view.organization, slug=values.pop("filter", None))


@contextmanager
def faults_in_query() -> Iterator[None]:
    """Name a fault's place as the query string spells it."""
    try:
        yield
    except Invalid as error:
        error.field = _PARAMETERS.get(error.field or "", error.field)
        raise


def selected_page(
    view: Scoped,
    request: Request,
    units: QuerySet[Unit],
    shape: type[Shape],
    *order: str,
    prepare: Callable[[list[Unit]], object] | None = None,
) -> Response:
    unsearched: list[str] = []
    with faults_in_query(), leaving_out_damaged(unsearched):
        selection = take_selection(view, view.query)
        search, units = selection.content_search(), selection.on_records(units, view.actor)
    reply = page(request, view.query, units, shape, *order, prepare=prepare, first=search.first if search else None)
    if unsearched:
        reply.data["Unsearched"] = unsearched
    return reply
