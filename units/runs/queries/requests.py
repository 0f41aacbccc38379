"""The REST request that starts a run like a given one."""

from collections.abc import Mapping

from django.db.models import Q

from units.common.errors import Conflict
from units.models import Actor, Run, Space, Unit
from units.models.unit import UnitQuerySet
from units.queue.kinds import KINDS, RunRequest

MOST_UNITS = 500


def request_for(actor: Actor, run: Run) -> RunRequest:
    """It names only what the actor can see. A Conflict says why there is none."""
    if (run.space and run.space.deleted_at) or (run.unit and run.unit.deleted_at):
        raise Conflict("What it ran on has been deleted.")  # its slug may now name another
    if request := KINDS[run.kind].request:
        return request(actor, run)
    raise Conflict("REST has no route that starts one.")


def post(path: str, body: Mapping[str, object], remark: str = "") -> RunRequest:
    return RunRequest([path], {name: value for name, value in body.items() if value}, remark)


def run_options(run: Run) -> dict[str, object]:
    at = run.not_before.isoformat() if run.not_before and run.is_waiting else None
    return {"DryRun": run.dry_run, "Description": run.description, "At": at}


def _unit_path(space: str, unit: str) -> str:
    return f"spaces/{space}/units/{unit}"


def on_scope(run: Run, verb: str, organization_path: str) -> RunRequest:
    if run.space and run.unit:
        return post(f"{_unit_path(run.space.slug, run.unit.slug)}/{verb}", run.parameters | run_options(run))
    return post(organization_path, {"Space": run.space and run.space.slug, **run.parameters, **run_options(run)})


def on_each_unit(actor: Actor, run: Run, action: str) -> RunRequest:
    """For the runs that Hedgerow starts by itself, whose units no selection describes."""
    units = units_of(actor, run).undeleted().filter(space__deleted_at=None).order_by("space__slug", "slug")
    rows = list(units.values_list("space__slug", "slug", "head_number")[: MOST_UNITS + 1])
    if not rows:
        raise Conflict("None of its units is left to run on.")
    paths = [f"{_unit_path(space, unit)}/{action.format(head=head)}" for space, unit, head in rows[:MOST_UNITS]]
    remark = "Each unit gets a run of its own." if len(rows) > 1 else ""
    return RunRequest(paths, remark=remark + (f" These are the first {MOST_UNITS}." if len(rows) > MOST_UNITS else ""))


def units_of(actor: Actor, run: Run) -> UnitQuerySet:
    # Read the batches before the results. One transaction swaps them, so the other order could miss both.
    queued = [pk for unit_ids in run.batches.values_list("unit_ids", flat=True) for pk in unit_ids]
    taken = Q(pk__in=queued) | Q(pk__in=run.results.values("unit"))
    return Unit.objects.filter(taken, space__in=Space.objects.open_to(actor).values("pk"))
