"""The REST request that starts a run like a given one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from units.common.errors import Conflict
from units.delivery.queries.discovery import given_filters
from units.models import Role, Run, RunKind, Space, Target, Unit, User
from units.models.run import OPERATION_KINDS
from units.models.unit import UnitQuerySet
from units.runs.queries.changes import list_changes, unit_names

MOST_UNITS = 500


@dataclass(frozen=True)
class RunRequest:
    """A POST of `body` to each of `paths`, which are relative to the organization."""

    paths: Sequence[str]
    body: Mapping[str, object] = field(default_factory=dict)
    remark: str = ""


def request_for(actor: User, run: Run) -> RunRequest:
    """It names only what the actor can see. A Conflict says why there is none."""
    if (run.space and run.space.deleted_at) or (run.unit and run.unit.deleted_at):
        raise Conflict("What it ran on has been deleted.")  # and the slug may now be another's
    return _REQUESTS[RunKind(run.kind)](actor, run)


def _request(path: str, body: Mapping[str, object], remark: str = "") -> RunRequest:
    return RunRequest([path], {name: value for name, value in body.items() if value}, remark)


def _options(run: Run) -> dict[str, object]:
    return {"DryRun": run.dry_run, "Description": run.description}


def _unit_path(space: str, unit: str) -> str:
    return f"spaces/{space}/units/{unit}"


def _functions(_actor: User, run: Run) -> RunRequest:
    scope = {"Space": run.space and run.space.slug, "Unit": run.unit and run.unit.slug}
    return _request("runs", {**scope, **run.parameters, **_options(run)})


def _on_scope(run: Run, verb: str, organization_path: str) -> RunRequest:
    if run.space and run.unit:
        return _request(f"{_unit_path(run.space.slug, run.unit.slug)}/{verb}", run.parameters | _options(run))
    return _request(organization_path, {"Space": run.space and run.space.slug, **run.parameters, **_options(run)})


def _operation(actor: User, run: Run) -> RunRequest:
    verb = run.kind.lower()
    return _on_each_unit(actor, run, verb) if run.needed_role == Role.NONE else _on_scope(run, verb, verb)


def _commit(actor: User, run: Run) -> RunRequest:
    changes = list_changes(actor=actor, run=run.origin or run)
    left_out = sorted(name for name, _ in unit_names(changes.exclude(unit__in=_units(actor, run))))
    body = {"Exclude": left_out, "Description": run.description}
    return _request(f"runs/{run.origin_id}/commit", body, "A preview is committed once, so a repeat writes nothing.")


def _revert(_actor: User, run: Run) -> RunRequest:
    return _request(f"runs/{run.origin_id}/revert", _options(run))


def _triggers(actor: User, run: Run) -> RunRequest:
    return _on_each_unit(actor, run, f"revisions/{run.parameters.get('RevisionNum', '{head}')}/check")


def _on_each_unit(actor: User, run: Run, action: str) -> RunRequest:
    """For the runs that Hedgerow starts by itself, whose units no selection describes."""
    units = _units(actor, run).undeleted().filter(space__deleted_at=None).order_by("space__slug", "slug")
    rows = list(units.values_list("space__slug", "slug", "head_number")[: MOST_UNITS + 1])
    if not rows:
        raise Conflict("None of its units is left to run on.")
    paths = [f"{_unit_path(space, unit)}/{action.format(head=head)}" for space, unit, head in rows[:MOST_UNITS]]
    remark = "Each unit gets a run of its own." if len(rows) > 1 else ""
    return RunRequest(paths, remark=remark + (f" These are the first {MOST_UNITS}." if len(rows) > MOST_UNITS else ""))


def _units(actor: User, run: Run) -> UnitQuerySet:
    # The batches are read first: each goes in the transaction that stores its results.
    queued = [pk for unit_ids in run.batches.values_list("unit_ids", flat=True) for pk in unit_ids]
    taken = Q(pk__in=queued) | Q(pk__in=run.results.values("unit"))
    return Unit.objects.filter(taken, space__in=Space.objects.open_to(actor).values("pk"))


def _on_target(run: Run, verb: str, body: Mapping[str, object]) -> RunRequest:
    target = Target.objects.filter(pk=run.parameters["TargetID"]).select_related("space").first()
    if target is None:
        raise Conflict("Its target has been deleted.")
    return _request(f"spaces/{target.space.slug}/targets/{target.slug}/{verb}", body)


def _discover(_actor: User, run: Run) -> RunRequest:
    asked = {"Filters": given_filters(run), "Where": run.parameters["Expression"]}
    return _on_target(run, "discover", run.parameters["Query"] | asked)


def _import(_actor: User, run: Run) -> RunRequest:
    return _on_target(run, "import", {name: run.parameters[name] for name in ("Identities", "Slug", "IncludeSecrets")})


_REQUESTS: dict[RunKind, Callable[[User, Run], RunRequest]] = {
    RunKind.FUNCTIONS: _functions,
    RunKind.TRIGGERS: _triggers,
    RunKind.COMMIT: _commit,
    RunKind.REVERT: _revert,
    RunKind.UPGRADE: lambda _actor, run: _on_scope(run, "upgrade", "upgrades"),
    RunKind.LINKS: lambda actor, run: _on_each_unit(actor, run, "needs/fill"),
    RunKind.DISCOVER: _discover,
    RunKind.IMPORT: _import,
    **dict.fromkeys(OPERATION_KINDS, _operation),
}
