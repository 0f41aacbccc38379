"""Runs and their results."""

import threading
from functools import partial
from typing import Any

from django.conf import settings
from django.urls import path
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, RawText, Shape, Text, Uuid
from console.api.core.paging import PageQuery, page
from console.api.core.problems import Problem
from console.api.core.scope import ORG, RUN, Scoped
from console.api.core.selection import SAVED, SelectionFields, take_selection
from console.api.functions import FunctionInvocation
from units import models
from units.queries.run_counts import narrow_counts
from units.queries.runs import RunFilter, list_results, list_runs, wait_for_run
from units.queries.saved import get_saved
from units.queries.sorting import RUN_SORTS
from units.queries.spaces import get_space
from units.queries.units import get_unit
from units.queries.workers import unserved_queues
from units.services.runs import cancel_run, start_function_run

LONGEST_WAIT_SECONDS = 60
# A waiting request holds a thread, so some threads of each process are never given to one.
_waiting_room = threading.BoundedSemaphore(settings.HEDGEROW_WEB_THREADS * 3 // 4)


class Run(Shape):
    ID = Uuid(source="id")
    Kind = serializers.ChoiceField(models.RunKind.values, source="kind")
    Status = serializers.ChoiceField(models.RunStatus.values, source="status")
    Total = Integer(source="total")
    Done = Integer(source="done")
    Changed = Integer(source="changed")
    Errors = Integer(source="errors")
    FailedValidations = Integer(source="failed_validations", help_text="Units on which a validation did not pass.")
    Author = Text(source="actor.username")
    Space = Text(source="space.slug", allow_null=True)
    Unit = Text(source="unit.slug", allow_null=True)
    Where = Text(source="parameters.Where", required=False)
    WhereData = Text(source="parameters.WhereData", required=False)
    ResourceType = Text(source="parameters.ResourceType", required=False)
    FunctionInvocations = AnyJson(source="parameters.FunctionInvocations", required=False)
    NumFilters = Integer(source="parameters.NumFilters", required=False)
    StopOnError = Boolean(source="parameters.StopOnError", required=False)
    DryRun = Boolean(source="dry_run")
    OriginID = Uuid(source="origin_id", allow_null=True, help_text="A commit's preview, or the run a revert undoes.")
    Description = Text(source="description")
    CreatedAt = serializers.DateTimeField(source="created_at")
    StartedAt = serializers.DateTimeField(source="started_at", allow_null=True)
    FinishedAt = serializers.DateTimeField(source="finished_at", allow_null=True)
    PrunedAt = serializers.DateTimeField(source="pruned_at", allow_null=True, help_text="When its results went.")
    UnservedQueues = serializers.ListField(
        child=Text(), required=False, help_text="Queues that it waits in, and that no worker serves. Not in lists."
    )


class NewRun(SelectionFields):
    Space = Text(required=False, help_text="Without it, the run covers the whole organization.")
    Unit = Text(required=False, help_text="One unit of `Space`.")
    Filter = Text(source="filter", required=False, help_text=SAVED)
    InvocationList = Text(required=False, help_text="The slug of a saved list, in place of `FunctionInvocations`.")
    FunctionInvocations = serializers.ListField(source="invocations", child=FunctionInvocation(), required=False)
    NumFilters = Integer(source="num_filters", required=False)
    StopOnError = Boolean(source="stop_on_error", required=False)
    DryRun = Boolean(source="dry_run", required=False, help_text="Record results and diffs, but write no revision.")
    Description = Text(source="description", required=False)


class RunResult(Shape):
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    Success = Boolean(source="success")
    Changed = Boolean(source="changed")
    Filtered = Boolean(source="filtered", help_text="A filter ended the list early.")
    Passed = Boolean(source="passed", allow_null=True, help_text="Whether every validation passed; null if none ran.")
    ErrorMessages = serializers.ListField(source="error_messages", child=RawText())
    Outputs = AnyJson(source="outputs")
    Mutations = serializers.ListField(source="mutations", child=AnyJson())
    Diff = RawText(source="diff")
    TriggerResults = serializers.ListField(source="trigger_results", child=AnyJson(), help_text="On the final text.")
    Group = Text(source="group", help_text="The same for units that got the same change; empty if unchanged.")
    Conflicts = serializers.ListField(source="shown_conflicts", child=AnyJson(), help_text="What a merge held back.")
    BaseRevisionNum = Integer(source="base_number", help_text="The revision that was worked on.")
    RevisionNum = Integer(source="revision_number", help_text="The revision that was written, or else the base.")


class ResultsQuery(PageQuery):
    group = Text(required=False, help_text="Only the units of this group of identical changes.")


class RunsQuery(PageQuery):
    kind = serializers.ChoiceField(models.RunKind.values, default="", help_text="Default: every kind but Triggers.")
    status = serializers.ChoiceField(models.RunStatus.values, default="")
    author = Text(required=False, max_length=255, help_text="A username.")
    text = Text(required=False, max_length=255, help_text="Part of the description, or of a function's name.")
    days = serializers.IntegerField(required=False, min_value=1, max_value=36500, help_text="Started this recently.")
    sort = serializers.ChoiceField(list(RUN_SORTS), default="-created")


class WaitQuery(Shape):
    wait = serializers.FloatField(
        default=0,
        min_value=0,
        help_text=f"Seconds to wait for the run to finish; at most {LONGEST_WAIT_SECONDS} count.",
    )


def _waited_for(run: models.Run, seconds: float) -> models.Run:
    if not seconds > 0:
        return run
    if not _waiting_room.acquire(blocking=False):
        return wait_for_run(run, 0.1)  # Long enough that a client which asks again at once does not spin.
    try:
        return wait_for_run(run, min(seconds, LONGEST_WAIT_SECONDS))
    finally:
        _waiting_room.release()


def run_reply(actor: models.User, run: models.Run, wait_seconds: float = 0) -> Any:
    """The run as the actor may see it, once it has finished or the time is up."""
    run = _waited_for(run, wait_seconds)
    narrow_counts(actor, [run])
    return {**Run(run).data, "UnservedQueues": unserved_queues(run)}


class Runs(Scoped):
    @operation("listRuns", query=RunsQuery, reply=page_of(Run))
    def get(self, request: Request) -> Response:
        """Newest first."""
        chosen = RunFilter(**{name: value for name, value in self.query.items() if name in vars(RunFilter())})
        rows = chosen.apply(list_runs(actor=self.actor, organization=self.organization), self.actor)
        return page(
            request, self.query, rows, Run, *RUN_SORTS[self.query["sort"]], prepare=partial(narrow_counts, self.actor)
        )

    @operation(
        "startRun",
        body=NewRun,
        query=WaitQuery,
        parameters=[
            OpenApiParameter("Idempotency-Key", str, "header", description="A repeat gets the first run back.")
        ],
        reply=Run,
        status=202,
    )
    def post(self, request: Request) -> Response:
        """Queue functions on a unit, a space or the organization. Unknown functions and bad arguments are 400."""
        space, unit = self._selection(self.body.pop("Space", None), self.body.pop("Unit", None))
        key = request.headers.get("Idempotency-Key", "")
        selection, steps = take_selection(self, self.body), self._saved_steps(self.body.pop("InvocationList", None))
        run = start_function_run(
            actor=self.actor,
            organization=self.organization,
            space=space,
            unit=unit,
            selection=selection,
            idempotency_key=key,
            **steps | self.body,
        )
        reply = run_reply(self.actor, run, self.query["wait"])
        return Response(reply, 202, headers={"Location": f"{request.path}/{run.pk}"})

    def _saved_steps(self, slug: str | None) -> dict[str, Any]:
        if (slug is None) != ("invocations" in self.body):
            raise Problem.at("FunctionInvocations", "Give either FunctionInvocations or InvocationList.")
        if slug is None:
            return {}
        saved = get_saved(models.InvocationList, actor=self.actor, organization=self.organization, slug=slug)
        return {
            "invocations": saved.invocations,
            "num_filters": saved.num_filters,
            "stop_on_error": saved.stop_on_error,
        }

    def _selection(
        self, space_slug: str | None, unit_slug: str | None
    ) -> tuple[models.Space | None, models.Unit | None]:
        # An empty slug is not found, rather than left out: a script's unset variable must not widen a run.
        if space_slug is None:
            if unit_slug is not None:
                raise Problem.at("Space", "Space is needed with Unit.")
            return None, None
        space = get_space(actor=self.actor, organization=self.organization, slug=space_slug)
        return space, None if unit_slug is None else get_unit(actor=self.actor, space=space, slug=unit_slug)


class OneRun(Scoped):
    @operation("getRun", query=WaitQuery, reply=Run)
    def get(self, request: Request) -> Response:
        """A busy server may answer before `wait` is up, so ask until `Status` is neither Queued nor Running."""
        return Response(run_reply(self.actor, self.run, self.query["wait"]))


class RunResults(Scoped):
    @operation("listRunResults", query=ResultsQuery, reply=page_of(RunResult))
    def get(self, request: Request) -> Response:
        """One result per unit, in the order in which they finished."""
        results = list_results(actor=self.actor, run=self.run)
        if "group" in self.query:
            results = results.filter(group=self.query["group"])
        return page(request, self.query, results, RunResult, "id")


class CancelRun(Scoped):
    @operation("cancelRun", body=Shape, request=None, reply=Run)
    def post(self, request: Request) -> Response:
        """Stop the run. Units that are done stay done."""
        return Response(run_reply(self.actor, cancel_run(actor=self.actor, run=self.run)))


urlpatterns = [
    path(f"{ORG}/runs", Runs.as_view()),
    path(RUN, OneRun.as_view()),
    path(f"{RUN}/results", RunResults.as_view()),
    path(f"{RUN}/cancel", CancelRun.as_view()),
]
