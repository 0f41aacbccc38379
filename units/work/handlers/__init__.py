"""One handler per kind of run. A new kind is a module here and a line in HANDLERS."""

from collections.abc import Callable, Sequence
from typing import Any

from units.models import Run, RunKind, Unit
from units.work.handlers.base import Handler
from units.work.handlers.functions import FunctionsHandler
from units.work.handlers.links import LinksHandler
from units.work.handlers.revert import RevertHandler
from units.work.handlers.triggers import TriggersHandler
from units.work.handlers.upgrade import UpgradeHandler

HANDLERS: dict[str, Callable[[Run, Sequence[Unit]], Handler[Any]]] = {
    RunKind.FUNCTIONS: FunctionsHandler,
    RunKind.REVERT: RevertHandler,
    RunKind.TRIGGERS: TriggersHandler,
    RunKind.UPGRADE: UpgradeHandler,
    RunKind.LINKS: LinksHandler,
}
