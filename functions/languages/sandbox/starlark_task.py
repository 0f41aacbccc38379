"""Parse and run Starlark. This runs only inside the sandbox."""

import re
import time
from functools import cache, lru_cache
from itertools import count
from typing import Any

import starlark

from functions.errors import EngineError
from functions.languages.sandbox.starlark_library import GLOBALS, PRINTED, library
from functions.values import from_json

_STEPS_PER_POLL = 1000  # how often the interpreter asks whether to stop
_LONGEST_REASON = 1000

_DIALECT = starlark.Dialect.extended()
_DIALECT.enable_load = False
_DIALECT.enable_f_strings = True
_LOADER = starlark.FileLoader(lambda _: library())
# The names in underscores are ones that a program will not take for its own variables.
_SET_UP = """\
load("library", "print", re = "re_module", json = "json_module", _encode_result_ = "encode")
object = r
_given_ = r"""

_PLACE = re.compile(r"^ *--> (\w+):(\d+):(\d+)$", re.MULTILINE)
_FRAME = re.compile(r"^  \* program:(\d+), in ", re.MULTILINE)
_REASON = re.compile(r"^error: (?:EngineError: |fail: )?", re.MULTILINE)

Fault = tuple[str, int | None, int | None]  # the reason, and the program's line and column


@lru_cache(maxsize=32)
def _parse(program: str) -> starlark.AstModule:
    return starlark.parse("program", program, _DIALECT)


@cache
def _own(source: str) -> starlark.AstModule:
    return starlark.parse("hedgerow", source, starlark.Dialect.extended())


def _new_module(resource: Any, params: dict[str, Any]) -> starlark.Module:
    """Each resource gets its own, so that nothing is carried to the next."""
    module = starlark.Module()
    module["r"], module["params"] = resource, params
    starlark.eval(module, _own(_SET_UP), GLOBALS, _LOADER)
    return module


def run(
    program: str,
    entry: str,
    params: dict[str, Any],
    resources: list[Any] | None,
    steps: int = 0,
    seconds: float = 0,
    printing: bool = False,
) -> Any:
    """For each resource: its result, its fault, the limit that stopped it, which ends the list, and what it printed.

    The result is what the function `entry` returns, or else `r`. With no `resources`, only `_check` runs.
    """
    if resources is None:
        return _check(program, entry)
    results, end = [], time.monotonic() + seconds
    for resource in resources:
        PRINTED.clear()
        results.append((*_evaluate(program, entry, params, resource, steps, end), [*PRINTED] if printing else []))
        if results[-1][2]:
            break
    return results


def _check(program: str, entry: str) -> Fault | None:
    """The first fault that shows without running the program."""
    try:
        _parse(program)
    except starlark.StarlarkError as error:
        return _fault(error)
    # Names are resolved before the first statement runs, and this first statement ends the run.
    probe = f"_stop_()\n{program}\n{entry}"
    module, reached = _new_module({}, {}), []

    def stop() -> None:
        reached.append(True)
        raise EngineError

    module.add_callable("_stop_", stop)
    try:
        starlark.eval(module, starlark.parse("program", probe, _DIALECT), GLOBALS)
    except starlark.StarlarkError as error:
        reason, line, column = _fault(error)
        if entry and line == probe.count("\n") + 1:
            return f"the program must define {entry}(r)", None, None
        if not reached:
            return reason, line and line - 1, column
    return None


def _evaluate(
    program: str, entry: str, params: dict[str, Any], resource: Any, steps: int, end: float
) -> tuple[Any, Fault | None, str]:
    polls, stopped = count(1), ""

    def past_a_limit() -> bool:
        nonlocal stopped
        if next(polls) * _STEPS_PER_POLL > steps:
            stopped = "starlark_steps"
        elif time.monotonic() > end:
            stopped = "evaluation_seconds"
        return bool(stopped)

    def value_of(source: str) -> str:
        return str(starlark.eval_with(options, module, _own(f"_encode_result_({source})"), GLOBALS).value)

    options = starlark.EvalOptions(check_cancelled=past_a_limit)
    stage = "the program cannot be run"
    try:
        module = _new_module(resource, params)
        # The program's last value is converted to Python, which fails for some, so it must end in a statement.
        starlark.eval_with(options, module, _parse(f"{program}\npass"), GLOBALS)
        if entry:
            stage = f"{entry}(r) cannot be called"
            starlark.eval_with(options, module, _own(f"_returned_ = {entry}(r)"), GLOBALS)
        stage = "the result cannot be used"
        text = value_of("_returned_" if entry else "r")
        if not entry and "object" in program and text == value_of("_given_"):
            text = value_of("object")  # The program may have assigned to this name instead.
        return from_json(text), None, ""
    except starlark.StarlarkError as error:
        reason, line, column = _fault(error)
        return None, (reason if line else f"{stage}: {reason}", line, column), stopped
    except (ValueError, RecursionError):
        return None, ("the result is nested too deeply, or holds a number with too many digits", None, None), ""


def _fault(error: starlark.StarlarkError) -> Fault:
    """Read the interpreter's report: a traceback, the reason, the place, and an excerpt."""
    report = str(error)
    start, places = _REASON.search(report), [*_PLACE.finditer(report)]
    reason = report[start.end() if start else 0 : places[-1].start() if places else None].strip()[:_LONGEST_REASON]
    if places and places[-1][1] == "program":
        return reason, int(places[-1][2]), int(places[-1][3])
    frames = _FRAME.findall(report[: start.start() if start else 0])
    return reason, int(frames[-1]) if frames else None, None
