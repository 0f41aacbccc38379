"""Starlark, parsed and run in the sandbox."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Literal, NamedTuple

from functions.errors import ParseError
from functions.languages.sandbox.client import call
from functions.limits import LIMITS, check_expression
from functions.model.draft import DraftResource
from functions.text.storable import storable_text
from functions.values import Value

Entry = Literal["", "validate", "extract"]  # the function to call; with none, the program edits `r`

_printed: ContextVar[list[str] | None] = ContextVar("printed", default=None)


class Result(NamedTuple):
    resource: DraftResource
    value: Value
    fault: str  # why there is no value, after the program's line if that is known


@lru_cache(maxsize=256)
def check(program: str, entry: Entry) -> str:
    """Return the program if it parses, uses only names that exist, and defines its entry. Else raise ParseError."""
    check_expression(program)
    if fault := call("starlark", program=program, entry=entry, params={}, resources=None):
        raise _located(*fault)
    return program


@contextmanager
def collecting_prints() -> Iterator[list[str]]:
    """Gives the lines that programs print meanwhile. They may hold config values, so all others are dropped."""
    lines: list[str] = []
    token = _printed.set(lines)
    try:
        yield lines
    finally:
        _printed.reset(token)


def evaluate(
    program: str, entry: Entry, params: Mapping[str, Value], resources: Sequence[DraftResource]
) -> list[Result]:
    """Run a checked program once for each resource, in one request. A program that exceeds a limit raises."""
    data, printed = [resource.data for resource in resources], _printed.get()
    replies = call(
        "starlark",
        program=program,
        entry=entry,
        params=dict(params),
        resources=data,
        steps=LIMITS.starlark_steps,
        seconds=LIMITS.evaluation_seconds,
        grace=1,
        printing=printed is not None,
    )
    results = []
    for resource, (value, fault, stopped, lines) in zip(resources, replies, strict=True):
        if printed is not None:
            printed += map(storable_text, lines)
        if stopped:
            reason = f"the program took too many {stopped.rpartition('_')[2]}; {LIMITS.describe(stopped)}"
            raise resource.error((), str(_located(reason, *fault[1:])))
        results.append(Result(resource, value, str(_located(*fault)) if fault else ""))
    return results


def _located(reason: str, line: int | None, column: int | None) -> ParseError:
    return ParseError(storable_text(reason), line, column)
