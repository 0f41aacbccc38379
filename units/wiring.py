"""One handler per kind of run. A new kind is a module here and a line in HANDLERS."""

from collections.abc import Callable, Sequence
from typing import Any

from units.lineage.jobs.links import LinksHandler
from units.lineage.jobs.upgrade import UpgradeHandler
from units.models import Run, RunKind, Unit
from units.runs.jobs.functions import FunctionsHandler
from units.runs.jobs.revert import RevertHandler
from units.runs.jobs.slices import Handler
from units.runs.jobs.triggers import TriggersHandler

HANDLERS: dict[str, Callable[[Run, Sequence[Unit]], Handler[Any]]] = {
    RunKind.FUNCTIONS: FunctionsHandler,
    RunKind.REVERT: RevertHandler,
    RunKind.TRIGGERS: TriggersHandler,
    RunKind.UPGRADE: UpgradeHandler,
    RunKind.LINKS: LinksHandler,
}
