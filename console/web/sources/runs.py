"""The pages of the runs that read a source: a sync, a check of versions, and a preview."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse

from console.web.core.diff_rows import PAGE_ROWS, read_diff
from console.web.core.visit import Visit
from console.web.sources.upgrades import preview_fields
from units.common.errors import NotFound
from units.models import Role, Run, Source
from units.sources.queries.previews import PREVIEW_RUN
from units.sources.queries.sources import SYNC_RUN, VERSIONS_RUN, list_sources

SOURCE_RUNS = (SYNC_RUN, VERSIONS_RUN, PREVIEW_RUN)
UNITS_PER_PAGE = 20


def source_run_page(visit: Visit, run: Run, crumbs: Sequence[tuple[str, str]]) -> HttpResponse:
    space = visit.organization.spaces.undeleted().open_to(visit.actor).filter(pk__in=[run.space_id]).first()
    sources = list_sources(actor=visit.actor, space=space) if space else Source.objects.none()
    source = sources.filter(pk=run.parameters["SourceID"]).first()
    shared: dict[str, Any] = {
        "run": run,
        "source": source,
        "may_edit": Role(getattr(space, "actor_role", Role.NONE)).covers(Role.EDITOR),
    }
    if run.kind != PREVIEW_RUN:
        return visit.render("sources/run.html", crumbs=crumbs, is_sync=run.kind == SYNC_RUN, **shared)
    if name := visit.query("diff"):
        return _whole_diff(visit, run, name, crumbs)
    return visit.render("sources/preview.html", crumbs=crumbs, **shared, **_preview(visit, run, source))


def _preview(visit: Visit, run: Run, source: Source | None) -> dict[str, Any]:
    units = run.outcome.get("Units", [])
    page = visit.paginate(units, UNITS_PER_PAGE)
    asked, before = run.parameters["Config"], run.parameters["Before"]
    return {
        "page": page,
        "cards": [(unit, read_diff(unit["Diff"])) for unit in page],
        "kept": sum(len(unit["Overrides"]) for unit in units),
        "conflicts": sum(len(unit["Conflicts"]) for unit in units),
        "values_diff": read_diff(run.outcome.get("ValuesDiff", "")),
        "defaults_diff": read_diff(run.outcome.get("DefaultValuesDiff", "")),
        "fields": preview_fields(run.parameters),
        "old_version": before.get("Version") if before.get("Version") != asked.get("Version") else "",
        "outdated": source and source.serial != run.parameters["Serial"],
        "taken": source and asked != before and all(source.config.get(name) == asked[name] for name in asked),
    }


def _whole_diff(visit: Visit, run: Run, name: str, crumbs: Sequence[tuple[str, str]]) -> HttpResponse:
    """No slug starts with a dot, so those names are free for the values."""
    diffs = {unit["Unit"]: unit["Diff"] for unit in run.outcome.get("Units", [])}
    diffs |= {".values": run.outcome.get("ValuesDiff"), ".defaults": run.outcome.get("DefaultValuesDiff")}
    if not diffs.get(name):
        raise NotFound("No such diff.")
    diff, name = read_diff(diffs[name]), name.lstrip(".")
    page = visit.paginate(diff.rows, PAGE_ROWS)
    return visit.render("runs/diff.html", name=name, diff=diff, page=page, crumbs=[*crumbs, (name, "")])
