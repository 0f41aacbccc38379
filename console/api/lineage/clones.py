"""Clones, their upgrades and their conflicts."""

from functools import partial

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Boolean, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.paging import PageQuery, page
from console.api.core.problems import RefusedUnit
from console.api.core.runs import (
    STARTS_RUN,
    OutcomeQuery,
    Run,
    accepted,
    idempotency_key,
    if_unfinished,
)
from console.api.core.selection import SelectionFields, take_selection
from console.api.store.spaces import Space
from console.api.store.units import OpenConflict, Unit
from console.common.scope import ORG, RUN, SPACE, UNIT
from units import models
from units.lineage.queries.clones import list_namesakes
from units.lineage.queries.conflicts import list_conflicts, pick_conflicts, with_local_values
from units.lineage.services import clones, conflicts, upstreams
from units.lineage.services.adoptions import adopt_namesakes
from units.lineage.services.space_clones import start_space_clone, start_units_clone
from units.lineage.services.upgrades import start_upgrade
from units.store.queries.units import get_unit, list_units


class NewClone(Shape):
    Space = Text(required=False, help_text="Where the clone goes. The default is the unit's own space.")
    Slug = Text(required=False, help_text="The default is the unit's own slug.")


class NewSpaceClone(Shape):
    Slug = Text(source="slug", required=False, help_text="Of a new space, which only admins can make.")
    DisplayName = Text(source="display_name", required=False)
    Labels = TextMap(source="labels", required=False, help_text="The default is the labels of the cloned space.")
    Space = Text(required=False, help_text="In place of the others: an existing space to clone the units into.")

    def validate(self, attrs: dict[str, object]) -> dict[str, object]:
        if "slug" not in attrs if "Space" not in attrs else len(attrs) > 1:
            raise serializers.ValidationError("Give either Slug, for a new space, or Space alone, for an existing one.")
        return attrs


class NewUpgrade(Shape):
    DryRun = Boolean(source="dry_run", required=False, help_text="Preview it, to commit later.")
    Description = Text(source="description", required=False)


class NewUnitUpgrade(NewUpgrade):
    RevisionNum = Integer(source="revision_number", required=False, help_text="Upstream's; the default is its head.")


class NewSpaceUpgrade(NewUpgrade, SelectionFields):
    pass


class NewFleetUpgrade(NewSpaceUpgrade):
    Space = Text(required=False, help_text="Without it, the whole organization.")


class Adoption(Shape):
    Units = serializers.ListField(source="slugs", child=Text(), required=False, help_text="Slugs; the default is all.")


class Adopted(Shape):
    Units = serializers.ListField(child=Text())


class Conflict(OpenConflict):
    UpstreamRevisionNum = Integer(source="upstream_revision_number", help_text="0 for a revert's conflict.")
    RunID = Uuid(source="run_id", allow_null=True, help_text="The run that held it back.")
    Base = RawText(source="shown.Base", allow_null=True, help_text="YAML; null where that side has no value.")
    Upstream = RawText(source="shown.Upstream", allow_null=True)
    Local = RawText(source="local_now", allow_null=True, help_text="In the head.")
    LocalThen = RawText(source="shown.Local", allow_null=True, help_text="When the change was held back.")
    UpstreamHidden = Boolean(
        source="shown.UpstreamHidden", default=False, help_text="Base and Upstream are withheld from this caller."
    )


class Side(Shape):
    Choice = Text(source="choice", help_text="`Upstream` or `Local`.")


class Settlement(Side):
    BaseRevisionNum = Integer(
        source="base_number", required=False, help_text="The head that you read. 412 if it moved."
    )


class Settlements(Settlement):
    IDs = serializers.ListField(child=Uuid(), required=False, help_text="The default is all of the unit's conflicts.")


class SettledUnits(Shape):
    Done = Integer(source="done", help_text="Units whose conflicts were settled.")
    Refused = serializers.ListField(source="refused", child=RefusedUnit())


class CloneUnit(Scoped):
    @operation("cloneUnit", body=NewClone, reply=Unit, status=201)
    def post(self, request: Request) -> Response:
        """Make a unit whose upstream is this one, with the same bytes."""
        source = self.unit
        space = self.space_named(self.body.get("Space", self.space.slug))
        made = clones.clone_unit(actor=self.actor, unit=source, space=space, slug=self.body.get("Slug", source.slug))
        return Response(Unit(get_unit(actor=self.actor, space=space, slug=made.slug)).data, 201)


class CloneSpace(Scoped):
    @operation("cloneSpace", body=NewSpaceClone, query=OutcomeQuery, responses={202: Run, 201: Space})
    def post(self, request: Request) -> Response:
        """Clone every unit with its links, all or none. A new space also gets the policy, triggers and roles."""
        if "Space" in self.body:
            run = start_units_clone(actor=self.actor, source=self.space, space=self.space_named(self.body["Space"]))
        else:
            run = start_space_clone(actor=self.actor, source=self.space, **self.body)
        if unfinished := if_unfinished(self, run):
            return unfinished
        into = self.organization.spaces.get(pk=run.outcome["SpaceID"])
        return Response(Space(self.space_named(into.slug)).data, 201)


class Clones(Scoped):
    @operation("listClones", query=PageQuery, reply=page_of(Unit))
    def get(self, request: Request) -> Response:
        rows = list_units(actor=self.actor, organization=self.organization).filter(upstream=self.unit)
        return page(request, self.query, rows, Unit, "space__slug", "slug", "id")


class Namesakes(Scoped):
    @operation("listNamesakes", query=PageQuery, reply=page_of(Unit))
    def get(self, request: Request) -> Response:
        """The units that could become clones of those with their names in the upstream space."""
        offered = list_namesakes(actor=self.actor, space=self.space).values("pk")
        rows = list_units(actor=self.actor, organization=self.organization, space=self.space).filter(pk__in=offered)
        return page(request, self.query, rows, Unit, "slug", "id")

    @operation("adoptNamesakes", body=Adoption, reply=Adopted)
    def post(self, request: Request) -> Response:
        """Make them clones, all or none. Their texts stay, and what differs counts as a local override."""
        adopted = adopt_namesakes(actor=self.actor, space=self.space, **self.body)
        return Response({"Units": [unit.slug for unit in adopted]})


class Detach(Scoped):
    @operation("detachUnit", body=Shape, request=None, reply=Unit)
    def post(self, request: Request) -> Response:
        """Make a clone an ordinary unit. Its text stays as it is."""
        upstreams.detach(actor=self.actor, unit=self.unit)
        return Response(Unit(get_unit(actor=self.actor, space=self.space, slug=self.unit.slug)).data)


class Upgrading(Scoped):
    def started(self, space: models.Space | None, unit: models.Unit | None = None) -> Response:
        selection = take_selection(self, self.body)
        run = start_upgrade(
            actor=self.actor,
            organization=self.organization,
            space=space,
            unit=unit,
            selection=selection,
            idempotency_key=idempotency_key(self),
            **self.body,
        )
        return accepted(self, run)


class UpgradeUnit(Upgrading):
    @operation("upgradeUnit", body=NewUnitUpgrade, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Bring in upstream's changes and keep the local ones. Where they clash, the result has `Conflicts`."""
        return self.started(self.space, self.unit)


class UpgradeSpace(Upgrading):
    @operation("upgradeSpace", body=NewSpaceUpgrade, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Upgrade the space's clones that have an upgrade available."""
        return self.started(self.space)


class UpgradeFleet(Upgrading):
    @operation("upgradeUnits", body=NewFleetUpgrade, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Upgrade the selected clones that have an upgrade available."""
        return self.started(self.take_space())


class Conflicts(Scoped):
    @operation("listConflicts", query=PageQuery, reply=page_of(Conflict))
    def get(self, request: Request) -> Response:
        """The changes that upgrades and reverts held back, until they are settled."""
        rows = list_conflicts(actor=self.actor, unit=self.unit)
        return page(
            request, self.query, rows, Conflict, "created_at", "id", prepare=partial(with_local_values, self.unit)
        )

    @operation("settleConflicts", body=Settlements, reply=Unit)
    def post(self, request: Request) -> Response:
        """Choose one side for many conflicts, all or none. Upstream's is written as one revision."""
        chosen = pick_conflicts(actor=self.actor, unit=self.unit, ids=self.body.pop("IDs", None))
        conflicts.settle_conflicts(actor=self.actor, unit=self.unit, conflicts=chosen, **self.body)
        return Response(Unit(get_unit(actor=self.actor, space=self.space, slug=self.unit.slug)).data)


class RunConflicts(Scoped):
    @operation("settleRunConflicts", body=Side, reply=SettledUnits)
    def post(self, request: Request) -> Response:
        """Choose one side for all that a run held back. A unit whose value has been edited since is refused."""
        return Response(SettledUnits(conflicts.settle_run_conflicts(actor=self.actor, run=self.run, **self.body)).data)


class OneConflict(Scoped):
    @operation("settleConflict", body=Settlement, reply=Unit)
    def post(self, request: Request) -> Response:
        """Choose a side. Upstream's is written as a revision."""
        chosen = pick_conflicts(actor=self.actor, unit=self.unit, ids=[self.kwargs["conflict"]])
        conflicts.settle_conflicts(actor=self.actor, unit=self.unit, conflicts=chosen, **self.body)
        return Response(Unit(get_unit(actor=self.actor, space=self.space, slug=self.unit.slug)).data)


urlpatterns = [
    path(f"{ORG}/upgrades", UpgradeFleet.as_view()),
    path(f"{SPACE}/clone", CloneSpace.as_view()),
    path(f"{SPACE}/namesakes", Namesakes.as_view()),
    path(f"{SPACE}/upgrade", UpgradeSpace.as_view()),
    path(f"{UNIT}/clone", CloneUnit.as_view()),
    path(f"{UNIT}/clones", Clones.as_view()),
    path(f"{UNIT}/detach", Detach.as_view()),
    path(f"{UNIT}/upgrade", UpgradeUnit.as_view()),
    path(f"{RUN}/conflicts", RunConflicts.as_view()),
    path(f"{UNIT}/conflicts", Conflicts.as_view()),
    path(f"{UNIT}/conflicts/<str:conflict>", OneConflict.as_view()),
]
