"""Planning, applying, refreshing and destroying, and what is live."""

from functools import partial
from typing import Any

from django.urls import URLPattern, path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, RawText, Shape, Text, Uuid
from console.api.core.gates import FreezeOverrideField
from console.api.core.paging import PageQuery, page
from console.api.core.problems import Problem
from console.api.core.runs import STARTS_RUN, accepted, idempotency_key
from console.api.core.selection import SelectionFields, take_selection
from console.api.store.units import Unit
from console.common.scope import ORG, RUN, UNIT
from units import models
from units.common.errors import NotFound
from units.common.lookup import find
from units.delivery.queries.claims import others_inside
from units.delivery.queries.live import last_failure
from units.delivery.queries.targets import get_state, list_operations, waiting_reason
from units.delivery.services import live
from units.delivery.services.operations import start_operation
from units.models import Actor, OperationKind
from units.store.queries.units import list_units


class OperationOptions(Shape):
    Plan = Uuid(source="plan_id", required=False, help_text="For apply and destroy: the run that showed the steps.")
    AllowDestructive = Boolean(
        source="allow_destructive", required=False, help_text="Replace and delete without a plan."
    )
    ForceConflicts = Boolean(source="force_conflicts", required=False, help_text="Take fields that others manage.")
    Replace = serializers.ListField(
        source="replace",
        child=Text(),
        required=False,
        help_text="For apply: the `Resource` of each `Guarded` step to replace; `space/unit: RESOURCE` for one unit.",
    )
    FreezeOverride = FreezeOverrideField()
    Description = Text(source="description", required=False)


class UnitOperation(OperationOptions):
    RevisionNum = Integer(source="number", required=False, help_text="For plan and apply. Default: the head.")


class SelectionOperation(OperationOptions, SelectionFields):
    Space = Text(required=False, help_text="Without it, the run covers the whole organization.")
    Filter = Text(source="filter", required=False, help_text="The slug of a saved filter.")
    All = Boolean(required=False, help_text="Says that a blank selection is meant. A destroy of everything needs it.")
    Digest = Text(
        source="digest", required=False, help_text="From `bulk/preview`. 409 if the units or their heads have changed."
    )


class DestroyOptions(Shape):
    DryRun = Boolean(source="dry_run", required=False, help_text="Only make the plan. Pass the run's ID as `Plan`.")


class UnitDestroy(UnitOperation, DestroyOptions):
    pass


class SelectionDestroy(SelectionOperation, DestroyOptions):
    pass


class ResourceProgress(Shape):
    Resource = RawText(source="resource")
    Action = Text(source="action")
    Status = Text(source="status", help_text="`Started`, `Done` or `Failed`.")
    Message = RawText(source="message")


class Operation(Shape):
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    RevisionNum = Integer(source="revision_number")
    Action = Text(source="action", help_text="`Apply`, `Refresh` or `Destroy`; in a plan, the one that is planned.")
    Version = Text(source="version", help_text="What the target calls the result, such as a commit's ID.")
    Pending = Boolean(source="pending", help_text="Queued or under way.")
    Plan = AnyJson(source="plan", help_text="`Steps`, `Failures` and `Warnings`; empty until it ends.")
    OthersInside = serializers.DictField(
        source="inside",
        required=False,
        child=serializers.ListField(child=RawText()),
        help_text="In a plan, by a step's `Resource`: other units' objects that would go with it.",
    )
    Drift = serializers.ListField(source="drift", child=AnyJson())
    Progress = ResourceProgress(source="progress", many=True)


def look_inside(actor: Actor, operations: list[Any]) -> None:
    """Fill in OthersInside, which depends on who asks."""
    for each in operations:
        steps = each.plan.get("Steps", []) if each.dry_run else []
        each.inside = others_inside(actor=actor, unit=each.unit, steps=steps)


class LiveUnit(Shape):
    Target = Text(source="unit.target.slug", allow_null=True)
    Live = Boolean(source="unit.is_live", help_text="Something of the unit exists on its target, or may.")
    LiveRevisionNum = Integer(source="unit.live_revision_number", help_text="The one last applied in full.")
    AttemptedRevisionNum = Integer(source="attempted_number", help_text="The one last applied, even in part.")
    NeedsPerson = RawText(source="needs_person", help_text="Why applies wait for `resume`; empty if they do not.")
    Drifted = Boolean(source="unit.drifted")
    Drift = serializers.ListField(source="drift", child=AnyJson())
    Resources = serializers.ListField(source="resources", child=AnyJson(), help_text="With sensitive values masked.")
    AppliedAt = serializers.DateTimeField(source="applied_at", allow_null=True)
    RefreshedAt = serializers.DateTimeField(source="refreshed_at", allow_null=True)
    FailedRunID = Uuid(default=None, allow_null=True, help_text="The last apply, refresh or destroy, if it failed.")


class NoWaitQuery(Shape):
    wait = serializers.FloatField(required=False, min_value=0, help_text="Has no effect: this is done when it replies.")


class Starting(Scoped):
    def start(self, kind: OperationKind, **scope: Any) -> Response:
        key = idempotency_key(self)
        run = start_operation(
            actor=self.actor, organization=self.organization, kind=kind, idempotency_key=key, **scope, **self.body
        )
        return accepted(self, run)

    def start_on_selection(self, kind: OperationKind) -> Response:
        """A script's unset variable must not widen a run that deletes."""
        everything, given = self.body.pop("All", False), self.body.keys() & {"where", "where_data", "resource_type"}
        space, selection = self.take_space(), take_selection(self, self.body)
        destroys = kind == OperationKind.DESTROY
        deletes_unseen = (
            kind == OperationKind.APPLY and self.body.get("allow_destructive") and "plan_id" not in self.body
        )
        if not (selection or everything):
            if given and (destroys or deletes_unseen):
                raise Problem.at("Where", "The selection is blank. Fill it in, or set All to take every unit.")
            if destroys and not (space or "plan_id" in self.body):
                raise Problem.at("Where", "Give Space, Where, WhereData, ResourceType, Filter or Plan; or else All.")
        return self.start(kind, space=space, selection=selection)


def _routes(
    kind: OperationKind, summary: str, one: type[Shape] = UnitOperation, many: type[Shape] = SelectionOperation
) -> list[URLPattern]:
    verb = kind.value.lower()

    class OnUnit(Starting):
        @operation(f"{verb}Unit", body=one, description=summary, **STARTS_RUN)
        def post(self, request: Request) -> Response:
            return self.start(kind, unit=self.unit)

    class OnSelection(Starting):
        @operation(f"{verb}Units", body=many, description=f"{summary} In link order.", **STARTS_RUN)
        def post(self, request: Request) -> Response:
            return self.start_on_selection(kind)

    return [path(f"{UNIT}/{verb}", OnUnit.as_view()), path(f"{ORG}/{verb}", OnSelection.as_view())]


class Operations(Scoped):
    @operation("listRunOperations", query=PageQuery, reply=page_of(Operation))
    def get(self, request: Request) -> Response:
        """Each unit's plan, drift and progress by resource, as they come."""
        operations = list_operations(actor=self.actor, run=self.run)
        return page(request, self.query, operations, Operation, "id", prepare=partial(look_inside, self.actor))


class OnLiveUnit(Scoped):
    def live_unit(self) -> models.Unit:
        """A unit that a change set has deleted keeps its address here until a release removes it."""
        try:
            return self.unit
        except NotFound:
            deleted = list_units(actor=self.actor, organization=self.organization, space=self.space, deleted=True)
            return find(deleted.filter(is_live=True), "unit", slug=self.kwargs["unit"])


class Live(OnLiveUnit):
    @operation("getLive", reply=LiveUnit)
    def get(self, request: Request) -> Response:
        """As of the last apply or refresh."""
        unit = self.live_unit()
        state, failure = get_state(unit), last_failure(unit)
        known = {"NeedsPerson": waiting_reason(state), "FailedRunID": str(failure.run_id) if failure else None}
        return Response({**LiveUnit(state).data, **known})


class Adopt(Scoped):
    @operation("adoptDrift", query=NoWaitQuery, body=Shape, request=None, reply=Unit)
    def post(self, request: Request) -> Response:
        """Make a new head with the live values that the last refresh found."""
        live.adopt_drift(actor=self.actor, unit=self.unit)
        return Response(Unit(self.unit).data)


class Abandon(OnLiveUnit):
    @operation("abandonUnit", query=NoWaitQuery, body=Shape, request=None, reply=Unit)
    def post(self, request: Request) -> Response:
        """Forget what is live, and leave it on the target."""
        unit = self.live_unit()
        live.abandon(actor=self.actor, unit=unit)
        return Response(Unit(unit).data)


class Resume(Scoped):
    @operation("resumeUnit", query=NoWaitQuery, body=Shape, request=None, reply=Unit)
    def post(self, request: Request) -> Response:
        """Let applies and destroys go on after an interruption, or let releases take an abandoned root module."""
        live.resume(actor=self.actor, unit=self.unit)
        return Response(Unit(self.unit).data)


urlpatterns = [
    *_routes(OperationKind.PLAN, "Show what an apply would do."),
    *_routes(OperationKind.APPLY, "Make the target match a revision whose gates are open."),
    *_routes(OperationKind.REFRESH, "Read what is live, and report drift."),
    *_routes(OperationKind.DESTROY, "Delete what is live.", UnitDestroy, SelectionDestroy),
    path(f"{RUN}/operations", Operations.as_view()),
    path(f"{UNIT}/live", Live.as_view()),
    path(f"{UNIT}/adopt", Adopt.as_view()),
    path(f"{UNIT}/abandon", Abandon.as_view()),
    path(f"{UNIT}/resume", Resume.as_view()),
]
