"""Runs of kind SourcePreview: a sync with other settings, which stores nothing but its own outcome."""

from functions.text.diff import unified_diff
from units.models import Batch, Run
from units.queue.whole import Watch
from units.sources.backends.helm.backend import HelmBackend
from units.sources.queries.fetching import open_backend
from units.sources.queries.previews import unit_preview
from units.sources.queries.sources import open_sync
from units.sources.services.plans import Intake, plan_sync
from units.sources.services.previews import PreviewParameters, tried_config
from units.sources.services.sources import source_of_run
from units.store.queries.redacted_values import without_redacted


def preview(batch: Batch, parameters: PreviewParameters, watch: Watch) -> None:
    source = source_of_run(batch.run, parameters)
    source.config = tried_config(source, parameters["Config"])
    with open_backend(source) as backend:
        snapshot = backend.fetch()
        defaults = backend.default_values() if isinstance(backend, HelmBackend) and source.default_values else ""
    earlier = open_sync(source.space, source)
    intake = Intake(space=source.space, source=source, snapshot=snapshot)
    plan = plan_sync(intake, earlier.change_set if earlier else None, watch)
    with watch.guarded():
        units = [unit_preview(item) for item in (*plan.items, *plan.kept)]
    units.sort(key=lambda unit: (not unit["Conflicts"], not unit["Overrides"], unit["Unit"]))
    found = {
        "Origin": dict(snapshot.origin),
        "Units": units,
        "Warnings": plan.warnings(source.space),
        "Notes": plan.notes,
        "ValuesDiff": _diff(parameters["Before"].get("Values") or "", source.config.get("Values") or ""),
        "DefaultValuesDiff": _diff(source.default_values, defaults),
    }
    with watch.storing() as outcome:
        outcome.update(without_redacted(source.space.organization_id, found))
        conflicted = sum(bool(unit["Conflicts"]) for unit in units)
        Run.objects.filter(pk=batch.run_id).update(changed=len(units), conflicted=conflicted)


def _diff(old: str, new: str) -> str:
    return unified_diff(old, new, old_name="old", new_name="new")
