"""Runs and their results."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, RawText, Shape, Text
from console.api.core.paging import PageQuery, page
from console.api.core.problems import Problem
from console.api.core.runs import IDEMPOTENCY_KEY, Run, WaitQuery, accepted, idempotency_key, run_reply
from console.api.core.selection import SAVED, SelectionFields, take_selection
from console.api.functions.saved_functions import OrganizationInvocation
from console.common.scope import ORG, RUN
from units import models
from units.changesets.queries.sets import get_change_set
from units.changesets.services.runs import run_into
from units.common.sorting import RUN_SORTS
from units.models.run import in_group
from units.queue.kinds import KINDS
from units.runs.queries.counts import narrow_counts
from units.runs.queries.runs import RunFilter, list_results, list_runs
from units.runs.queries.written import load_changes
from units.runs.services.runs import cancel_run, start_function_run
from units.search.queries.saved import get_saved
from units.store.queries.units import get_unit


class NewRun(SelectionFields):
    Space = Text(required=False, help_text="Without it, the run covers the whole organization.")
    Unit = Text(required=False, help_text="One unit of `Space`.")
    Filter = Text(source="filter", required=False, help_text=SAVED)
    InvocationList = Text(required=False, help_text="The slug of a saved list, in place of `FunctionInvocations`.")
    FunctionInvocations = serializers.ListField(source="invocations", child=OrganizationInvocation(), required=False)
    NumFilters = Integer(source="num_filters", required=False)
    StopOnError = Boolean(source="stop_on_error", required=False)
    ChangeSet = Integer(required=False, help_text="Read this change set's texts where it has them, and write into it.")
    DryRun = Boolean(source="dry_run", required=False, help_text="Record results and diffs, but write no revision.")
    Description = Text(source="description", required=False)
    At = serializers.DateTimeField(
        source="not_before", required=False, help_text="Wait until then. Default: start now."
    )


class RunResult(Shape):
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    Functions = serializers.ListField(
        source="run.function_names", child=Text(), help_text="The run's; a saved one with its version: `saved/NAME@3`."
    )
    Success = Boolean(source="success")
    Changed = Boolean(source="changed")
    Filtered = Boolean(source="filtered", help_text="A filter ended the list early.")
    FoundNothing = Boolean(source="found_nothing", help_text="No function found anything to read or change.")
    IdleSteps = serializers.ListField(
        source="idle_steps", child=Integer(), help_text="The positions, from 0, of the functions that found nothing."
    )
    Passed = Boolean(source="passed", allow_null=True, help_text="Whether every validation passed; null if none ran.")
    ErrorMessages = serializers.ListField(source="error_messages", child=RawText())
    Warnings = serializers.ListField(source="warnings", child=RawText())
    Outputs = AnyJson(source="outputs")
    Mutations = serializers.ListField(source="shown_mutations", child=AnyJson())
    Diff = RawText(source="shown_diff")
    TriggerResults = serializers.ListField(
        source="shown_trigger_results", child=AnyJson(), help_text="On the final text."
    )
    Group = Text(source="group", help_text="The same for units that got the same change; empty if unchanged.")
    Conflicts = serializers.ListField(source="shown_conflicts", child=AnyJson(), help_text="What a merge held back.")
    BaseRevisionNum = Integer(source="base_number", help_text="The revision that was worked on.")
    RevisionNum = Integer(source="revision_number", help_text="The revision that was written, or else the base.")


class ResultsQuery(PageQuery):
    group = Text(required=False, help_text="Only the units of this group of identical changes.")


class RunsQuery(PageQuery):
    kind = serializers.ChoiceField(list(KINDS), default="", help_text="Default: all but Triggers and scheduled runs.")
    status = serializers.ChoiceField(models.RunStatus.values, default="")
    author = Text(required=False, max_length=255, help_text="A username.")
    text = Text(required=False, max_length=255, help_text="Part of the description, or of a function's name.")
    days = serializers.IntegerField(required=False, min_value=1, max_value=36500, help_text="Started this recently.")
    sort = serializers.ChoiceField(list(RUN_SORTS), default="-created")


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
        parameters=[IDEMPOTENCY_KEY],
        reply=Run,
        status=202,
    )
    def post(self, request: Request) -> Response:
        """Queue functions on a unit, a space or the organization. Unknown functions and bad arguments are 400."""
        space = self.take_space()
        start = self._take_destination(space)
        selection, steps = take_selection(self, self.body), self._saved_steps(self.body.pop("InvocationList", None))
        run = start(
            actor=self.actor,
            space=space,
            selection=selection,
            idempotency_key=idempotency_key(self),
            **steps | self.body,
        )
        return accepted(self, run)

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

    def _take_destination(self, space: models.Space | None) -> Callable[..., models.Run]:
        """What starts the run: on the heads, or into a change set, where `Unit` may be one that it creates."""
        slug, number = self.body.pop("Unit", None), self.body.pop("ChangeSet", None)
        if slug is not None and space is None:
            raise Problem.at("Space", "Space is needed with Unit.")
        if number is None:
            unit = get_unit(actor=self.actor, space=space, slug=slug) if space and slug is not None else None
            return partial(start_function_run, organization=self.organization, unit=unit)
        if "not_before" in self.body:
            raise Problem.at("At", "A run into a change set cannot wait for a time.")
        change_set = get_change_set(actor=self.actor, organization=self.organization, number=number)
        return partial(run_into, change_set=change_set, slug=slug)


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
            results = results.filter(in_group(self.query["group"]))
        return page(request, self.query, results, RunResult, "id", prepare=load_changes)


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
