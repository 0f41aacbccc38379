"""The kinds of run that bring in what another unit has: upgrades and links."""

from typing import Any

from units.lineage.jobs.links import LinksHandler
from units.lineage.jobs.upgrade import UpgradeHandler, move_bases_back
from units.lineage.services.links import LINKS_RUN
from units.lineage.services.upgrades import UPGRADE_RUN
from units.lineage.services.upstreams import apply_moves, obstacles
from units.queue.kinds import NoParameters, RunKind
from units.runs.jobs.slices import in_slices
from units.runs.queries.requests import on_each_unit, on_scope
from units.search.queries.selection import SelectionParameters

RUN_KINDS: list[RunKind[Any]] = [
    RunKind(
        name=UPGRADE_RUN,
        parameters=SelectionParameters,
        execute=in_slices(UpgradeHandler),
        request=lambda _, run: on_scope(run, "upgrade", "upgrades"),
        quotes_upstream=True,
        commit_obstacles=obstacles,
        on_commit=apply_moves,
        on_revert=move_bases_back,
    ),
    RunKind(
        name=LINKS_RUN,
        parameters=NoParameters,
        execute=in_slices(LinksHandler),
        request=lambda actor, run: on_each_unit(actor, run, "needs/fill"),
    ),
]
