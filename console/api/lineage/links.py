"""Links between units, and the needs that they fill."""

from functools import cached_property, partial

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, RawText, Shape, Text, Uuid
from console.api.core.paging import PageQuery, page, whole_list
from console.api.core.runs import Run
from console.common.scope import UNIT
from functions.linking import value_links
from functions.linking.need_links import STATES
from units import models
from units.lineage.queries.links import get_link, list_incoming_links, list_links, list_needs
from units.lineage.queries.value_links import with_carried_values
from units.lineage.services import links
from units.store.queries.units import get_unit


class Location(Shape):
    ResourceType = Text()
    ResourceName = Text(default="", help_text="May be left out where the unit has one resource of the type.")
    Path = Text()


class Link(Shape):
    ID = Uuid(source="id")
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    ToSpace = Text(source="visible_to_unit.space.slug", allow_null=True, help_text="Null if hidden from the caller.")
    ToUnit = Text(source="visible_to_unit.slug", allow_null=True)
    Source = Location(source="visible_source", allow_null=True, help_text="Of a value link, in the linked unit.")
    Destination = Location(source="value_destination", allow_null=True, help_text="Of a value link, in this unit.")
    State = Text(
        source="carried.state",
        allow_null=True,
        help_text=f"Of an outgoing value link: {', '.join(value_links.STATES)}.",
    )
    Reason = RawText(source="carried.reason", allow_null=True)
    Value = AnyJson(source="carried.value", allow_null=True)
    Author = Text(source="maker.username", help_text="Who made the link, and authors what it writes.")
    Stopped = Text(source="stopped", help_text="Why it fills nothing at present; empty while it works.")
    CreatedAt = serializers.DateTimeField(source="created_at")


class NewLink(Shape):
    ToSpace = Text(required=False, help_text="The default is the unit's own space.")
    ToUnit = Text()
    Source = Location(required=False, help_text="With Destination: carry the effective value at this place.")
    Destination = Location(required=False)


class LinksQuery(PageQuery):
    incoming = serializers.BooleanField(default=False, help_text="List the links to this unit instead.")


class Need(Shape):
    ResourceType = RawText(source="need.slot.resource.type")
    ResourceName = RawText(source="need.slot.resource.name")
    Path = RawText(source="need.path")
    Value = RawText(source="need.slot.value")
    State = serializers.ChoiceField(STATES, source="need.state")
    Wants = serializers.ListField(
        source="need.wanted_types", child=Text(), help_text="Types that could fill it, if any."
    )
    Candidates = serializers.ListField(source="candidates", child=RawText(), help_text="Those the caller can read.")
    LinkID = Uuid(source="need.link", allow_null=True)


class Links(Scoped):
    @operation("listLinks", query=LinksQuery, reply=page_of(Link))
    def get(self, request: Request) -> Response:
        rows = (list_incoming_links if self.query["incoming"] else list_links)(actor=self.actor, unit=self.unit)
        prepare = None if self.query["incoming"] else partial(with_carried_values, self.unit)
        return page(request, self.query, rows, Link, "created_at", "id", prepare=prepare)

    @operation("createLink", body=NewLink, reply=Link, status=201)
    def post(self, request: Request) -> Response:
        """Fill this unit's needs, or one place, from another unit, now and whenever that changes. A cycle is 409."""
        unit, slug = self.unit, self.body.get("ToSpace", self.space.slug)
        space = self.space_named(slug)
        to_unit = get_unit(actor=self.actor, space=space, slug=self.body["ToUnit"])
        made = links.create_link(
            actor=self.actor,
            unit=unit,
            to_unit=to_unit,
            source=self.body.get("Source"),
            destination=self.body.get("Destination"),
        )
        return Response(
            Link(with_carried_values(unit, [get_link(actor=self.actor, unit=unit, link_id=made.pk)])[0]).data, 201
        )


class OneLink(Scoped):
    @cached_property
    def link(self) -> models.Link:
        return get_link(actor=self.actor, unit=self.unit, link_id=self.kwargs["link"])

    @operation("getLink", reply=Link)
    def get(self, request: Request) -> Response:
        return Response(Link(with_carried_values(self.unit, [self.link])[0]).data)

    @operation("deleteLink", status=204)
    def delete(self, request: Request) -> Response:
        """The values that it wrote stay."""
        links.delete_link(actor=self.actor, link=self.link)
        return Response(status=204)


class Needs(Scoped):
    @operation("listNeeds", reply=page_of(Need))
    def get(self, request: Request) -> Response:
        """Every placeholder, and the values that links have filled, all on one page."""
        return whole_list(Need(list_needs(actor=self.actor, unit=self.unit), many=True).data)


class FillNeeds(Scoped):
    @operation("fillNeeds", body=Shape, request=None, reply=page_of(Run), status=202)
    def post(self, request: Request) -> Response:
        """Have the links look again, as after a stopped one can work once more. There is a run for each maker."""
        return whole_list(Run(links.refill(actor=self.actor, unit=self.unit), many=True).data, 202)


urlpatterns = [
    path(f"{UNIT}/links", Links.as_view()),
    path(f"{UNIT}/links/<str:link>", OneLink.as_view()),
    path(f"{UNIT}/needs", Needs.as_view()),
    path(f"{UNIT}/needs/fill", FillNeeds.as_view()),
]
