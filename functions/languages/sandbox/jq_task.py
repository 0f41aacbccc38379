"""Compile and run jq. This runs only inside the sandbox."""

import json
import re
from functools import lru_cache
from itertools import islice
from typing import Any

import jq

from functions.errors import EngineError

# With something before it, an expression can no longer start with `import` or `include`, which read files.
_PRELUDE = 'def env: {}; def modulemeta: error("modules are off"); {} as $ENV | .[0] as $params | .[1] | ('
_LINE = re.compile(r" at <top-level>, line (\d+)")
# jq prints numbers as it read them, except that these floats come out looking like integers.
_WHOLE_FLOAT = re.compile(r"(-?\d)\.(\d{16})e\+16")


@lru_cache(maxsize=128)
def _compile(expression: str, ending: str = "") -> Any:
    if "\0" in expression:
        raise EngineError("the expression does not compile: it holds a NUL character")
    try:
        return jq.compile(f"{_PRELUDE}{expression}\n){ending}")
    except ValueError as error:
        reason = str(error).removeprefix("jq: error: ").partition(" at <top-level>")[0]
        found, lines = _LINE.search(str(error)), expression.rstrip().count("\n") + 1
        place = f" at line {min(int(found[1]), lines)}" if found and lines > 1 else ""
        raise EngineError(f"the expression does not compile{place}: {reason[:300]}") from None


def run(expression: str, params: dict[str, str], inputs: list[Any], edit: bool = False) -> list[tuple[list[Any], str]]:
    """For each input, its results or why there are none. An `edit` has exact numbers, and stops at a second result."""
    # The binding turns every number into a double, so an edit's result leaves jq as text.
    program = _compile(expression, " | tojson" if edit else "")
    results: list[tuple[list[Any], str]] = []
    for value in inputs:
        text = json.dumps([params, value])
        try:
            outputs = program.input_text(text)
            results.append(([_exact(each, text) for each in islice(outputs, 2)] if edit else outputs.all(), ""))
        except ValueError as error:
            results.append(([], str(error)[:300]))
    return results


def _exact(output: str, given: str) -> Any:
    floats = {*map("".join, _WHOLE_FLOAT.findall(given))} if "e+16" in given else ()
    return json.loads(str(output), parse_int=lambda digits: float(digits) if digits in floats else int(digits))
