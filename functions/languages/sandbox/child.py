"""The sandbox process: one JSON request a line in, one JSON reply a line out."""

import importlib
import json
import resource
import signal
import sys
from contextlib import suppress

from functions.errors import EngineError
from functions.values import from_json

# Each is a module with a function `run`, imported when first needed.
TASKS = {
    "cel": "functions.languages.sandbox.cel_task",
    "jq": "functions.languages.sandbox.jq_task",
    "schema": "functions.languages.sandbox.schema_task",
    "starlark": "functions.languages.sandbox.starlark_task",
}


def main() -> None:
    memory, longest_reply = map(int, sys.argv[2:])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    with suppress(ValueError):  # macOS does not limit address space
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    sys.dont_write_bytecode = True
    # The default action ends the process even inside a C call, where a Python handler would wait.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for line in sys.stdin.buffer:
        task, arguments, seconds = from_json(line)
        run = importlib.import_module(TASKS[task]).run
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            reply = json.dumps([run(**arguments), ""])
            if len(reply) > longest_reply:
                raise EngineError(
                    f"the result has more than {longest_reply:,} bytes, four times HEDGEROW_MAX_UNIT_BYTES"
                )
        except EngineError as error:
            reply = json.dumps([None, str(error)])
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.write(reply + "\n")
        sys.stdout.flush()
