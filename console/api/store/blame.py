"""Who last set each value of a unit."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import MAX_INT, AnyJson, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.paging import whole_list
from console.api.core.problems import Problem
from console.common.scope import UNIT
from functions.errors import EngineError
from functions.model.matching import find
from functions.paths import format_path, parse_path
from units.store.queries.blame import Attribution
from units.store.queries.revisions import get_revision
from units.store.services.blame import blame_revision


class BlameQuery(Shape):
    revision = serializers.IntegerField(required=False, min_value=1, max_value=MAX_INT, help_text="Default: the head.")
    resource_type = Text(required=False, help_text="Only resources of this type.")
    path = Text(required=False, help_text="Only the values at or below this path.")


class BlamedValue(Shape):
    ResourceType = RawText(source="value.resource.type")
    ResourceName = RawText(source="value.resource.name")
    Path = serializers.SerializerMethodField("resolved_path")
    KeyedPath = RawText(source="value.path", help_text="With selectors such as `?name=web` in place of indexes.")
    Line = Integer(source="value.line")
    Value = AnyJson(source="value.value")
    RevisionNum = Integer(source="revision.number")
    Author = Text(source="revision.author.username")
    Source = Text(source="revision.source")
    Via = RawText(
        source="means", help_text="The function, trigger or source, or the unit that a clone, upgrade or link drew on."
    )
    Origin = TextMap(source="revision.origin", allow_null=True, help_text="Of a sync: the commit, or the chart.")
    RunID = Uuid(source="revision.run_id", allow_null=True)
    CreatedAt = serializers.DateTimeField(source="revision.created_at")

    def resolved_path(self, attribution: Attribution) -> str:
        return format_path(attribution.value.place)


def _below(found: list[Attribution], text: str) -> list[Attribution]:
    try:
        pattern = parse_path(text)
        resources = {each.value.resource for each in found}
        wanted = {(r, match.place) for r in resources for match in find(r.data, pattern, nulls=True)}
    except EngineError as error:
        raise Problem.at("path", str(error)) from error
    depths = {len(place) for _, place in wanted}
    return [each for each in found if any((each.value.resource, each.value.place[:n]) in wanted for n in depths)]


class Blame(Scoped):
    @operation("blameUnit", query=BlameQuery, reply=page_of(BlamedValue))
    def get(self, request: Request) -> Response:
        """For each value: the revision, the person, and the function, trigger, upgrade or link that last set it."""
        number = self.query.get("revision", self.unit.head_number)
        found = blame_revision(actor=self.actor, revision=get_revision(actor=self.actor, unit=self.unit, number=number))
        if resource_type := self.query.get("resource_type"):
            found = [each for each in found if resource_type in ("*", each.value.resource.type)]
        if text := self.query.get("path"):
            found = _below(found, text)
        return whole_list(BlamedValue(found, many=True).data)


urlpatterns = [path(f"{UNIT}/blame", Blame.as_view())]
