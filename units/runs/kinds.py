"""The kinds of run that change or check text: functions, triggers, commits and reverts."""

from typing import Any

from units.models import Actor, Run
from units.models.run import COMMIT_RUN
from units.policy.queries.starter import StarterChoice
from units.policy.services.checks import TRIGGERS_RUN, TriggersParameters
from units.queue.batches import as_one
from units.queue.kinds import NoParameters, RunKind, RunRequest
from units.runs.jobs.commit import commit_batch
from units.runs.jobs.functions import FunctionsHandler
from units.runs.jobs.revert import RevertHandler, revert_extras
from units.runs.jobs.slices import in_slices
from units.runs.jobs.starter import StarterPreviewHandler
from units.runs.jobs.triggers import TriggersHandler
from units.runs.queries.changes import left_out_of
from units.runs.queries.requests import on_each_unit, post, run_options
from units.runs.queries.starter import STARTER_PREVIEW_RUN
from units.runs.services.changes import REVERT_RUN
from units.runs.services.runs import FUNCTIONS_RUN, FunctionsParameters


def functions_request(_actor: Actor, run: Run) -> RunRequest:
    scope = {"Space": run.space and run.space.slug, "Unit": run.unit and run.unit.slug}
    return post("runs", {**scope, **run.parameters, **run_options(run)})


def _commit_request(actor: Actor, run: Run) -> RunRequest:
    body = {"Exclude": left_out_of(actor=actor, commit=run), "Description": run.description}
    return post(f"runs/{run.origin_id}/commit", body, "A preview is committed once, so a repeat writes nothing.")


def _revert_request(_actor: Actor, run: Run) -> RunRequest:
    return post(f"runs/{run.origin_id}/revert", run_options(run))


def _triggers_request(actor: Actor, run: Run) -> RunRequest:
    return on_each_unit(actor, run, f"revisions/{run.parameters.get('RevisionNum', '{head}')}/check")


def _starter_request(_actor: Actor, run: Run) -> RunRequest:
    return post(f"spaces/{run.space.slug}/starter-set/preview" if run.space else "starter-set/preview", run.parameters)


RUN_KINDS: list[RunKind[Any]] = [
    RunKind(
        name=FUNCTIONS_RUN,
        parameters=FunctionsParameters,
        execute=in_slices(FunctionsHandler),
        request=functions_request,
    ),
    RunKind(
        name=TRIGGERS_RUN,
        parameters=TriggersParameters,
        execute=in_slices(TriggersHandler),
        request=_triggers_request,
        housekeeping=True,
    ),
    RunKind(
        name=STARTER_PREVIEW_RUN,
        parameters=StarterChoice,
        execute=in_slices(StarterPreviewHandler),
        request=_starter_request,
        writes_revisions=False,
        no_revert="A preview changes nothing.",
    ),
    # A commit shows its preview's parameters, whatever kind that is, and reads none of them.
    RunKind(name=COMMIT_RUN, parameters=object, execute=commit_batch, batches=as_one, request=_commit_request),
    RunKind(
        name=REVERT_RUN,
        parameters=NoParameters,
        execute=in_slices(RevertHandler),
        request=_revert_request,
        on_commit=revert_extras,
    ),
]
