"""A run as a reply, for every route that starts or follows one."""

import threading
from typing import Any

from django.conf import settings
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.response import Response

from console.api.core.endpoint import Scoped
from console.api.core.fields import AnyJson, Boolean, Integer, Shape, Text, Uuid
from console.api.core.problems import Problem
from console.common.whole_runs import succeeds_within
from units import models
from units.queue.kinds import KINDS
from units.queue.queries import unserved_queues
from units.runs.queries.counts import narrow_counts
from units.runs.queries.runs import wait_for_run

IDEMPOTENCY_KEY = OpenApiParameter("Idempotency-Key", str, "header", description="A repeat gets the first run back.")
LONGEST_WAIT_SECONDS = 60
GROUND = f"Why Hedgerow acted by itself ({', '.join(models.Ground.values)}); empty for a person's own request."
# A waiting request holds a thread, so some threads of each process are never given to one.
_waiting_room = threading.BoundedSemaphore(settings.HEDGEROW_WEB_THREADS * 3 // 4)


class Run(Shape):
    ID = Uuid(source="id")
    Kind = serializers.ChoiceField(list(KINDS), source="kind")
    Status = serializers.ChoiceField(models.RunStatus.values, source="status")
    Total = Integer(source="total")
    Done = Integer(source="done")
    Changed = Integer(source="changed")
    Errors = Integer(source="errors")
    FailedValidations = Integer(source="failed_validations", help_text="Units on which a validation did not pass.")
    Conflicts = Integer(source="conflicted", help_text="Units in which a merge held something back.")
    FoundNothing = Integer(source="found_nothing", help_text="Units in which no function found anything.")
    Warnings = Integer(source="warned", help_text="Units on which a function gave a warning.")
    Author = Text(source="actor", help_text="A user name, or else the ground in words, such as `a schedule`.")
    Ground = Text(source="ground", help_text=GROUND)
    Space = Text(source="space.slug", allow_null=True)
    Unit = Text(source="unit.slug", allow_null=True)
    Where = Text(source="parameters.Where", required=False)
    WhereData = Text(source="parameters.WhereData", required=False)
    ResourceType = Text(source="parameters.ResourceType", required=False)
    FunctionInvocations = AnyJson(source="parameters.FunctionInvocations", required=False)
    NumFilters = Integer(source="parameters.NumFilters", required=False)
    StopOnError = Boolean(source="parameters.StopOnError", required=False)
    Release = Integer(source="parameters.Release", required=False, help_text="The one that it plans or applies.")
    DryRun = Boolean(source="dry_run")
    OriginID = Uuid(source="origin_id", allow_null=True, help_text="A commit's preview, or the run a revert undoes.")
    ChangeSet = Integer(source="change_set.number", allow_null=True, help_text="The one that it works on.")
    Description = Text(source="description")
    CreatedAt = serializers.DateTimeField(source="created_at")
    At = serializers.DateTimeField(source="not_before", allow_null=True, help_text="The time that it waits for.")
    StartedAt = serializers.DateTimeField(source="started_at", allow_null=True)
    FinishedAt = serializers.DateTimeField(source="finished_at", allow_null=True)
    PrunedAt = serializers.DateTimeField(source="pruned_at", allow_null=True, help_text="When its results went.")
    UnservedQueues = serializers.ListField(
        child=Text(), required=False, help_text="Queues that it waits in, and that no worker serves. Not in lists."
    )
    Outcome = AnyJson(required=False, help_text="Of a finished run that is one piece of work. Not in lists.")


class WaitQuery(Shape):
    wait = serializers.FloatField(
        default=0,
        min_value=0,
        help_text=f"Seconds to wait for the run to finish; at most {LONGEST_WAIT_SECONDS} count.",
    )


class OutcomeQuery(Shape):
    wait = serializers.FloatField(
        required=False,
        min_value=0,
        help_text="Seconds to wait for the run that does the work. The default and the most is "
        "HEDGEROW_REPLY_WAIT_SECONDS. When they are up the run goes on, and the reply is 202 with it, "
        "or 504 if this was not given.",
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


def run_reply(actor: models.Actor, run: models.Run, wait_seconds: float = 0) -> Any:
    """The run as the actor may see it, once it has finished or the time is up."""
    run = _waited_for(run, wait_seconds)
    narrow_counts(actor, [run])
    reply = {**Run(run).data, "UnservedQueues": unserved_queues(run)}
    # The outcome of work on a change set may name any of its spaces, so it is for whoever asked.
    if run.is_finished and (KINDS[run.kind].whole or (run.change_set_id and run.user == actor.user)):
        run.refresh_from_db(fields=["outcome"])
        reply["Outcome"] = run.outcome
    return reply


def accepted(view: Scoped, run: models.Run) -> Response:
    """The reply of an operation that queued the run, and takes a WaitQuery."""
    return _pointing_to(view, run, view.query["wait"])


def if_unfinished(view: Scoped, run: models.Run) -> Response | None:
    """For an operation that takes an OutcomeQuery: None once the run has succeeded, or else the 202 to send.

    It takes no place in the waiting room, since callers count on the outcome however busy the server is.
    """
    most = settings.HEDGEROW_REPLY_WAIT_SECONDS
    if succeeds_within(run, min(most, view.query.get("wait", most))):
        return None
    if "wait" not in view.query:  # Such a caller takes any 2xx to mean that the work is done.
        raise Problem(504, f"Run {run.pk} has not finished. It goes on, and nothing is changed until it has.")
    return _pointing_to(view, run, 0)


def _pointing_to(view: Scoped, run: models.Run, wait_seconds: float) -> Response:
    location = f"/api/v1/orgs/{view.organization.slug}/runs/{run.pk}"
    return Response(run_reply(view.actor, run, wait_seconds), 202, headers={"Location": location})


def idempotency_key(view: Scoped) -> str:
    return view.request.headers.get(IDEMPOTENCY_KEY.name, "")


# For the `operation` of a route that queues a run and takes an Idempotency-Key.
STARTS_RUN: dict[str, Any] = {"query": WaitQuery, "parameters": [IDEMPOTENCY_KEY], "reply": Run, "status": 202}
