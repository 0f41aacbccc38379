"""Units as records. Their text and its history are in `revisions`."""

from functools import partial
from typing import ClassVar

from django.db import transaction
from django.urls import path
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.bodies import read_json
from console.api.core.endpoint import Scoped, checked, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.gates import GateMap
from console.api.core.paging import whole_list
from console.api.core.problems import Problem
from console.api.core.records import LabelledRecord, RecordChanges, Undeletion
from console.api.core.selection import UnitsQuery, selected_page
from console.common.scope import ORG, SPACE, UNIT
from functions.toolchains.secret_data import warnings_for_text
from units import models
from units.common.lookup import find
from units.common.sorting import RECORD_SORTS, UNIT_SORTS, is_by_time
from units.delivery.services.targets import update_unit_and_target
from units.lineage.services.adoptions import set_unit_upstream
from units.search.queries.folders import path_of
from units.store.queries.units import bare_units, complete_units, get_unit, list_units
from units.store.services import units


class OpenConflict(Shape):
    ID = Uuid(source="id")
    Reason = Text(source="change.Reason")
    Resource = AnyJson(source="change.Resource")
    Path = RawText(source="change.Path", help_text="Empty for the whole resource.")


class Unit(LabelledRecord):
    page_fields: ClassVar = {
        "Unsearched": serializers.ListField(
            child=Text(), required=False, help_text="As `SPACE/UNIT`, the damaged heads that a text search left out."
        )
    }

    Space = Text(source="space.slug")
    ToolchainType = Text(source="toolchain")
    Annotations = TextMap(source="annotations")
    Path = serializers.SerializerMethodField("file_path", help_text="The annotation `hedgerow/path`; null without it.")
    HeadRevisionNum = Integer(source="head_number")
    Encoding = Text(source="head.encoding", help_text="Of the head, as it came in.")
    Target = Text(source="target.slug", allow_null=True)
    Live = Boolean(source="is_live", help_text="Something of it exists on its target, or may.")
    LiveRevisionNum = Integer(source="live_revision_number", help_text="The one last applied in full; 0 if none.")
    Drifted = Boolean(source="drifted", help_text="As of the last refresh.")
    ApprovedBy = serializers.ListField(source="head.approved_by", child=Text(), help_text="Of the head.")
    ApplyGates = GateMap(source="head_revision_id")
    ApplyWarnings = GateMap(source="head_revision_id", warnings=True)
    Upstream = Text(
        source="visible_upstream.full_name",
        allow_null=True,
        help_text="As space/unit; null if none, deleted or hidden.",
    )
    UpstreamRevisionNum = Integer(source="upstream_revision_number", help_text="The one last taken; 0 if no clone.")
    UpgradeAvailable = Boolean(source="upgrade_available")
    Conflicts = OpenConflict(source="conflicts", many=True)

    def file_path(self, unit: models.Unit) -> str | None:
        return path_of(unit) or None


class WrittenUnit(Unit):
    Warnings = serializers.SerializerMethodField("warnings", help_text="Such as that the text holds a Secret's data.")

    def warnings(self, unit: models.Unit) -> list[str]:
        found = warnings_for_text(unit.toolchain, unit.head.text)
        guess = f"The encoding {unit.head.encoding} is a guess. If it is wrong, put the data again with ?encoding=."
        return [*found, guess] if unit.head.encoding_guessed else found


class UnitChanges(RecordChanges):
    Annotations = TextMap(source="annotations", required=False, help_text="The whole set of annotations.")
    Target = Text(source="target", required=False, help_text="The slug of a target in its space; empty for none.")


class UnitUpdate(UnitChanges):
    Upstream = Text(required=False, help_text="As space/unit: makes it a clone, and keeps its text. Empty detaches.")


class NewUnit(UnitChanges):
    Slug = Text(source="slug")
    ToolchainType = Text(source="toolchain")
    Data = RawText(source="text")
    Description = Text(source="description", required=False, help_text="For the first revision.")


class OrganizationUnits(Scoped):
    @operation("listOrganizationUnits", query=UnitsQuery, reply=page_of(Unit))
    def get(self, request: Request) -> Response:
        """The units of every space that the caller can see."""
        deleted, by_time = self.query["deleted"], is_by_time(self.query["sort"])
        rows = list_units(actor=self.actor, organization=self.organization, deleted=deleted, by_time=by_time)
        return selected_page(self, request, rows, Unit, *UNIT_SORTS[self.query["sort"]])


class Units(Scoped):
    @operation("listUnits", query=UnitsQuery, reply=page_of(Unit))
    def get(self, request: Request) -> Response:
        rows = bare_units(self.space.pk, deleted=self.query["deleted"])
        complete = partial(complete_units, actor=self.actor, space=self.space)
        return selected_page(self, request, rows, Unit, *RECORD_SORTS[self.query["sort"]], prepare=complete)

    @operation(
        "createUnits",
        request=PolymorphicProxySerializer("NewUnits", [NewUnit(), NewUnit(many=True)], None, many=False),
        reply=PolymorphicProxySerializer("CreatedUnits", [WrittenUnit(), page_of(WrittenUnit)], None),
        status=201,
    )
    def post(self, request: Request) -> Response:
        """Create a unit; or, given a list of up to 1000, all of them or none, and reply with a list."""
        space, body = self.space, read_json(request._request)
        if not isinstance(body, list):
            unit = units.create_unit(actor=self.actor, space=space, new=units.NewUnit(**checked(NewUnit, body)))
            return Response(WrittenUnit(unit).data, 201)
        if len(body) > units.MOST_UNITS_AT_ONCE:
            raise Problem(400, f"Give at most {units.MOST_UNITS_AT_ONCE} units at once, not {len(body)}.")
        new = [units.NewUnit(**item) for item in checked(NewUnit, body, many=True)]
        ids = [unit.pk for unit in units.create_units(actor=self.actor, space=space, new=new)]
        stored = list_units(actor=self.actor, organization=self.organization).in_bulk(ids)
        for pk, item in zip(ids, new, strict=True):
            stored[pk].head.text = item.text  # lists leave it unloaded
        return whole_list(WrittenUnit([stored[pk] for pk in ids], many=True).data, 201)


class OneUnit(Scoped):
    @operation("getUnit", reply=Unit)
    def get(self, request: Request) -> Response:
        return Response(Unit(self.unit).data)

    @operation("updateUnit", body=UnitUpdate, reply=Unit)
    def patch(self, request: Request) -> Response:
        with transaction.atomic():
            if "Upstream" in self.body:
                set_unit_upstream(actor=self.actor, unit=self.unit, name=self.body.pop("Upstream"))
            changed = update_unit_and_target(actor=self.actor, unit=self.unit, **self.body)
        return Response(Unit(get_unit(actor=self.actor, space=self.space, slug=changed.slug)).data)

    @operation("deleteUnit", status=204)
    def delete(self, request: Request) -> Response:
        """Hide the unit and free its slug. `undelete` brings it back with its history."""
        units.delete_unit(actor=self.actor, unit=self.unit)
        return Response(status=204)


class UndeleteUnit(Scoped):
    @operation("undeleteUnit", body=Undeletion, reply=Unit)
    def post(self, request: Request) -> Response:
        deleted = list_units(actor=self.actor, organization=self.organization, space=self.space, deleted=True)
        chosen = deleted.filter(pk=self.body["ID"]) if "ID" in self.body else deleted
        unit = find(chosen, "deleted unit", slug=self.kwargs["unit"])
        return Response(Unit(units.undelete_unit(actor=self.actor, unit=unit, slug=self.body.get("Slug"))).data)


urlpatterns = [
    path(f"{ORG}/units", OrganizationUnits.as_view()),
    path(f"{SPACE}/units", Units.as_view()),
    path(UNIT, OneUnit.as_view()),
    path(f"{UNIT}/undelete", UndeleteUnit.as_view()),
]
