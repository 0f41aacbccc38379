"""Trying a function that is being written on a few stored units. Nothing here writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from functions.api import FunctionArgument
from functions.engine.executor import Pipeline
from functions.errors import EngineError, InvocationError
from functions.languages.starlark import collecting_prints
from functions.text.diff import unified_diff
from functions.toolchains.table import parse_config
from units.common.errors import Invalid
from units.functions.queries import function_of
from units.models import Actor, FunctionVersion, Space, Unit
from units.policy.queries.context import function_contexts
from units.search.queries.selection import EVERYTHING, Selection
from units.store.queries.live_states import live_states
from units.store.queries.units import list_units

_PROGRAM_LINE = re.compile(r": line ([0-9]{1,9})(?:, column [0-9]+)?: ")


@dataclass
class Tried:
    unit: Unit
    error: str = ""
    line: int | None = None  # of the program
    diff: str = ""
    outputs: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool | None:
        verdicts = self.outputs.get("ValidationResult")
        return all(each["Passed"] for each in verdicts) if verdicts else None


@dataclass
class Trial:
    total: int  # the units that match, of which only the first are tried
    results: list[Tried]


def try_draft(
    *,
    actor: Actor,
    draft: FunctionVersion,
    arguments: Sequence[FunctionArgument] = (),
    space: Space | None = None,
    unit: Unit | None = None,
    selection: Selection = EVERYTHING,
) -> Trial:
    """Run what `draft_version` gave on the first heads that match, without their triggers."""
    pipeline = Pipeline({draft.name: function_of(draft)}, [{"FunctionName": draft.name, "Arguments": list(arguments)}])
    try:
        pipeline.check()
    except InvocationError as error:
        raise Invalid(error.reason, field="Arguments") from error
    units = list_units(actor=actor, organization=draft.organization, space=space)
    units = units.filter(toolchain__in=pipeline.toolchains(), **{"pk": unit.pk} if unit else {})
    units = selection.apply(units, actor)
    first = list(units.defer(None).order_by("space__slug", "slug")[: settings.HEDGEROW_INTERACTIVE_UNITS])
    contexts, live = function_contexts(first), live_states(first)
    results = []
    for each in first:
        try:
            before = parse_config(each.toolchain, each.head.text)
        except EngineError as error:
            results.append(Tried(each, f"The unit's text cannot be read: {error}"))
            continue
        with collecting_prints() as printed:
            outcome = pipeline.run(before, contexts[each.pk], live_state=live.get(str(each.pk), ""))
        tried = Tried(each, outputs=outcome.outputs, warnings=outcome.warnings, printed=printed)
        # A fault in a check's program is no error to the engine: it fails that resource, and is among the details.
        details = [
            text for verdict in outcome.outputs.get("ValidationResult", []) for text in verdict.get("Details", [])
        ]
        if faults := [error.partition("): ")[2] for error in outcome.errors] or [
            *filter(_PROGRAM_LINE.search, details)
        ]:
            tried.error = faults[0]
            tried.line = int(found[1]) if (found := _PROGRAM_LINE.search(tried.error)) else None
        elif outcome.changed:
            name = each.full_name
            tried.diff = unified_diff(before.text, outcome.config.text, old_name=f"a/{name}", new_name=f"b/{name}")
        results.append(tried)
    return Trial(units.count(), results)
