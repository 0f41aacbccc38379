"""Releases, the hold, and what is live in a space."""

from functools import partial
from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import MAX_INT, AnyJson, Boolean, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.gates import FreezeOverrideField
from console.api.core.paging import PageQuery, page
from console.api.core.runs import STARTS_RUN, accepted, idempotency_key
from console.common.scope import RELEASE, SPACE
from units import models
from units.common.lookup import find
from units.delivery.services.live import abandon
from units.releases.queries import diffs, releases
from units.releases.queries.gates import gates_of, revision_gates
from units.releases.queries.plans import guarded_in, telling_operations
from units.releases.services.applying import apply_release, roll_back
from units.releases.services.planning import change_set_in, plan_again, plan_release
from units.releases.services.stopping import cancel_release, lift_hold

MOST_SHOWN = 100


class ShippedTo(Shape):
    Target = Text()
    Revision = Text(help_text="The commit or digest.")


class ReleaseSummary(Shape):
    Space = Text(source="space.slug")
    Number = Integer(source="number")
    Status = serializers.ChoiceField(models.ReleaseStatus.values, source="status")
    Description = Text(source="description")
    Author = Text(source="actor", help_text="A user name, or else the ground in words.")
    ChangeSets = serializers.ListField(source="change_sets", child=Integer(), help_text="Those that it adds.")
    RollsBackTo = Integer(source="rolls_back_to.number", allow_null=True)
    Health = serializers.ChoiceField(models.Health.values, source="health")
    HealthMessage = RawText(source="health_message")
    HealthSince = serializers.DateTimeField(source="health_since", allow_null=True)
    Targets = ShippedTo(source="shipped_to", many=True, help_text="Each that has a commit or a digest of it.")
    Error = RawText(source="error", help_text="Why its latest apply failed.")
    PlanRunID = Uuid(source="plan_run_id", allow_null=True)
    ApplyRunID = Uuid(source="apply_run_id", allow_null=True)
    CreatedAt = serializers.DateTimeField(source="created_at")
    At = serializers.DateTimeField(source="at", allow_null=True, help_text="The time that it is scheduled for.")
    LiveAt = serializers.DateTimeField(source="live_at", allow_null=True, help_text="When it became wholly live.")


class PlannedUnit(Shape):
    Unit = Text(source="unit.slug")
    RevisionNum = Integer(source="revision_number")
    Steps = AnyJson(source="plan.Steps", default=list)
    Failures = AnyJson(source="plan.Failures", default=list)
    Warnings = AnyJson(source="plan.Warnings", default=list)


class Release(ReleaseSummary):
    Gates = TextMap(source="gates", help_text="What keeps it from being applied: name to reason.")
    PendingGates = serializers.ListField(
        source="pending_gates", child=Text(), help_text="Those that wait only for a worker."
    )
    Plan = PlannedUnit(
        source="planned",
        many=True,
        help_text=f"The first {MOST_SHOWN} units that would change or failed. The plan run's `operations` has all.",
    )
    Guarded = serializers.ListField(source="guarded", child=RawText(), help_text="What an apply has to name.")
    Removes = serializers.ListField(source="removes", child=Text(), help_text="The units that it takes off.")
    ShipsAgain = serializers.ListField(
        source="ships_again", child=Text(), help_text="The units in which it brings back what a rollback took off."
    )
    Differing = serializers.ListField(
        source="differing",
        child=Text(),
        help_text="If it is Live or Failed: the units that are not live as pinned.",
    )


class PinnedUnit(Shape):
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    UnitID = Uuid(source="unit_id")
    RevisionNum = Integer(source="revision_number")
    Target = Text(source="address.Target")
    Destination = Text(source="address.Destination", help_text="Where on the target, if its names decide that.")
    PreviousRevisionNum = Integer(source="previous_number", help_text="The one that was live when it was pinned.")
    RolledBackRevisionNum = Integer(
        source="rolled_back_number", help_text="The one that this rollback takes off, or that this pin brings back."
    )
    LiveRevisionNum = Integer(source="unit.live_revision_number", help_text="As of now.")
    Live = Boolean(source="is_live", help_text="The pinned revision is the one that is live now.")
    Gates = TextMap(source="gates")


class ReleaseDifference(Shape):
    Unit = Text(source="unit.slug")
    Action = Text(source="action", help_text="`Create`, `Update` or `Delete`.")
    FromRevisionNum = Integer(source="old.revision_number", allow_null=True)
    RevisionNum = Integer(source="new.revision_number", allow_null=True)
    Moved = Boolean(source="moved", help_text="Its destination differs.")
    Diff = RawText(source="diff")


class LiveEntry(Shape):
    ID = Uuid(source="id")
    Unit = Text(source="slug")
    Target = Text(source="target.slug", allow_null=True)
    LiveRevisionNum = Integer(source="live_revision_number", help_text="The one last applied in full.")
    DeletedAt = serializers.DateTimeField(source="deleted_at", allow_null=True)


class NewRelease(Shape):
    Description = Text(source="description", required=False)
    ChangeSet = Integer(required=False, help_text="Pin what is live plus this merged set, instead of the heads.")


class ReleasePlanning(Shape):
    ForceConflicts = Boolean(source="force_conflicts", required=False, help_text="Take fields that others manage.")


class Agreeing(Shape):
    Replace = serializers.ListField(
        source="named",
        child=Text(),
        required=False,
        help_text="The `Resource` of each `Guarded` step that may be deleted or replaced, or entries of `Guarded`.",
    )
    FreezeOverride = FreezeOverrideField()


class ReleaseApply(Agreeing):
    At = serializers.DateTimeField(source="at", required=False, help_text="Wait until then. Default: start now.")
    Plan = Uuid(source="plan_id", required=False, help_text="409 unless this is still the release's plan.")


class Rollback(Agreeing, ReleasePlanning):
    DryRun = Boolean(source="dry_run", required=False, help_text="Only plan. It makes no release.")
    Plan = Uuid(source="plan_id", required=False, help_text="The dry run whose steps to keep to.")


class ReleaseDiffQuery(PageQuery):
    def get_fields(self) -> dict[str, Any]:
        about = "A release's number, or 0 for nothing. Default: the last one that was live before it."
        earlier = serializers.IntegerField(min_value=0, max_value=MAX_INT, required=False, help_text=about)
        return {**super().get_fields(), "from": earlier}


def release_reply(view: Scoped, release: models.Release) -> Response:
    plan, shown = release.plan_run, release.status in (models.ReleaseStatus.LIVE, models.ReleaseStatus.FAILED)
    gates = gates_of(release)
    vars(release).update(
        gates=gates,
        pending_gates=gates.pending,
        planned=telling_operations(actor=view.actor, run=plan)[:MOST_SHOWN] if plan else [],
        guarded=[each.name for each in guarded_in(plan)] if plan else [],
        removes=releases.list_pins(release).filter(remove=True).values_list("unit__slug", flat=True),
        ships_again=releases.reshipped(release).values_list("unit__slug", flat=True),
        differing=releases.strays(release).values_list("slug", flat=True) if shown else [],
    )
    return Response(Release(release).data)


def _with_gates(release: models.Release, pins: list[models.Pin]) -> None:
    for pin, gates in revision_gates(release, pins):
        vars(pin)["gates"] = gates.closed


def _with_texts(old: models.Release | None, new: models.Release, rows: list[Any]) -> None:
    rows[:] = diffs.differences(old, new, rows)


class Releases(Scoped):
    @operation("listReleases", query=PageQuery, reply=page_of(ReleaseSummary))
    def get(self, request: Request) -> Response:
        """Newest first."""
        rows = releases.list_releases(actor=self.actor, space=self.space)
        return page(request, self.query, rows, ReleaseSummary, "-number")

    @operation("planRelease", body=NewRelease, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Pin every unit that has a target, and plan the whole. The run's `Release` is its number."""
        number = self.body.pop("ChangeSet", None)
        change_set = None if number is None else change_set_in(actor=self.actor, space=self.space, number=number)
        key = idempotency_key(self)
        run = plan_release(actor=self.actor, space=self.space, change_set=change_set, idempotency_key=key, **self.body)
        return accepted(self, run)


class OneRelease(Scoped):
    @operation("getRelease", reply=Release)
    def get(self, request: Request) -> Response:
        return release_reply(self, self.release)


class Units(Scoped):
    @operation("listReleaseUnits", query=PageQuery, reply=page_of(PinnedUnit))
    def get(self, request: Request) -> Response:
        """Its pins. The units that it takes off their targets are the release's `Removes`."""
        pins = releases.list_pins(self.release).filter(remove=False)
        return page(request, self.query, pins, PinnedUnit, "id", prepare=partial(_with_gates, self.release))


class Diff(Scoped):
    @operation("diffReleases", query=ReleaseDiffQuery, reply=page_of(ReleaseDifference))
    def get(self, request: Request) -> Response:
        """The units whose revision or destination differs from another release's."""
        old = diffs.baseline(actor=self.actor, release=self.release, number=self.query.get("from"))
        units, prepare = diffs.differing_units(old, self.release), partial(_with_texts, old, self.release)
        return page(request, self.query, units, ReleaseDifference, "slug", "id", prepare=prepare)


class Plan(Scoped):
    @operation("planReleaseAgain", body=ReleasePlanning, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Replace its plan with one for the same pins. This ends its schedule."""
        key = idempotency_key(self)
        return accepted(self, plan_again(actor=self.actor, release=self.release, idempotency_key=key, **self.body))


class Apply(Scoped):
    @operation("applyRelease", body=ReleaseApply, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Carry out its plan, or retry it after a failure. 409 with `Gates` while any is closed."""
        key = idempotency_key(self)
        return accepted(self, apply_release(actor=self.actor, release=self.release, idempotency_key=key, **self.body))


class RollBack(Scoped):
    @operation("rollBackRelease", body=Rollback, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Ship this release's pins again as a new release, and hold the space."""
        key = idempotency_key(self)
        return accepted(self, roll_back(actor=self.actor, release=self.release, idempotency_key=key, **self.body))


class Cancel(Scoped):
    @operation("cancelRelease", body=Shape, request=None, reply=Release)
    def post(self, request: Request) -> Response:
        """Give up a release that is planned, scheduled or being applied. What it has written stays."""
        cancel_release(actor=self.actor, release=self.release)
        return release_reply(self, self.release)


class Hold(Scoped):
    @operation("liftHold", status=204)
    def delete(self, request: Request) -> Response:
        """Let policies and bulk applies ship to the space again."""
        lift_hold(actor=self.actor, space=self.space)
        return Response(status=204)


class LiveUnits(Scoped):
    @operation("listLiveUnits", query=PageQuery, reply=page_of(LiveEntry))
    def get(self, request: Request) -> Response:
        """Every unit with something on a target, also those that are deleted and that no release has removed yet."""
        units = releases.list_live_units(actor=self.actor, space=self.space)
        return page(request, self.query, units, LiveEntry, "slug", "id")


class AbandonLive(Scoped):
    @operation("abandonLiveUnit", body=Shape, request=None, status=204)
    def post(self, request: Request) -> Response:
        """Forget what is live of a unit, deleted or not, and leave it on the target."""
        units = releases.list_live_units(actor=self.actor, space=self.space)
        abandon(actor=self.actor, unit=find(units, "live unit", pk=self.kwargs["unit_id"]))
        return Response(status=204)


urlpatterns = [
    path(f"{SPACE}/releases", Releases.as_view()),
    path(RELEASE, OneRelease.as_view()),
    path(f"{RELEASE}/units", Units.as_view()),
    path(f"{RELEASE}/diff", Diff.as_view()),
    path(f"{RELEASE}/plan", Plan.as_view()),
    path(f"{RELEASE}/apply", Apply.as_view()),
    path(f"{RELEASE}/rollback", RollBack.as_view()),
    path(f"{RELEASE}/cancel", Cancel.as_view()),
    path(f"{SPACE}/hold", Hold.as_view()),
    path(f"{SPACE}/live", LiveUnits.as_view()),
    path(f"{SPACE}/live/<str:unit_id>/abandon", AbandonLive.as_view()),
]
