"""Compile and run jq. This runs only inside the sandbox."""

import json
from functools import lru_cache
from typing import Any

import jq

from functions.errors import EngineError

# With something before it, an expression can no longer start with `import` or `include`, which read files.
_PRELUDE = 'def env: {}; def modulemeta: error("modules are off"); {} as $ENV | .[0] as $params | .[1] | ('


@lru_cache(maxsize=128)
def _compile(expression: str) -> Any:
    if "\0" in expression:
        raise EngineError("the expression does not compile: it holds a NUL character")
    try:
        return jq.compile(f"{_PRELUDE}{expression}\n)")
    except ValueError as error:
        reason = str(error).removeprefix("jq: error: ").partition(" at <top-level>")[0]
        raise EngineError(f"the expression does not compile: {reason[:300]}") from None


def run(expression: str, params: dict[str, str], inputs: list[Any]) -> list[tuple[list[Any], str]]:
    """For each input, its results or why there are none."""
    program = _compile(expression)
    results: list[tuple[list[Any], str]] = []
    for value in inputs:
        try:
            results.append((program.input_text(json.dumps([params, value])).all(), ""))
        except ValueError as error:
            results.append(([], str(error)[:300]))
    return results
