"""A plug-in for the servers under test: functions that misbehave, and a trap that stops a process at a chosen point."""

import os
import re
import time
from pathlib import Path

from celery.signals import task_postrun
from django.db.backends.signals import connection_created

from functions.plugin import KUBERNETES, Unit, function

TRAPS = Path(os.environ["FAULT_TRAPS"])


def _pass(point):
    """The first process to pass the point named in `set` leaves its ID in `sprung`, and waits until that is removed."""
    mine, sprung = TRAPS / str(os.getpid()), TRAPS / "sprung"
    try:
        if (TRAPS / "set").read_text() not in f"{os.getpid()}: {point}":
            return
        (TRAPS / "set").rename(mine)
    except FileNotFoundError:
        return
    mine.write_text(mine.name)
    mine.rename(sprung)
    while sprung.exists():
        time.sleep(0.02)


def _after_statement(execute, sql, *arguments):
    result = execute(sql, *arguments)
    _pass(str(sql))
    return result


def _watch_statements(connection, **_):
    if _after_statement not in connection.execute_wrappers:
        connection.execute_wrappers.append(_after_statement)


connection_created.connect(_watch_statements)
task_postrun.connect(lambda **_: _pass("task done"), weak=False)


@function(KUBERNETES, hermetic=False)
def pass_trap(unit: Unit) -> None:
    """Wait here if the trap is set for this unit."""
    _pass(f"unit {unit.context['UnitSlug']}")


@function(KUBERNETES, hermetic=False)
def exit_on(unit: Unit, slug: str) -> None:
    """End the worker's process."""
    if unit.context["UnitSlug"] == slug:
        os._exit(70)


@function(KUBERNETES, hermetic=False)
def spin_on(unit: Unit, slug: str) -> None:
    """Never return, and never let go of the interpreter's lock."""
    if unit.context["UnitSlug"] == slug:
        re.fullmatch("(a+)+b", "a" * 100)


@function(KUBERNETES, hermetic=False)
def sleep_on(unit: Unit, slug: str) -> None:
    """Never return, while other threads go on."""
    while unit.context["UnitSlug"] == slug:
        time.sleep(1)
