"""Check values against JSON Schemas. Those that users wrote are compiled and run in the sandbox."""

from collections.abc import Sequence
from typing import NamedTuple

from functions.languages.sandbox.client import call
from functions.values import Fault, Value


class SchemaResult(NamedTuple):
    unusable: str  # why the schema itself is at fault
    faults: list[list[Fault]]  # for each value


def check_in_sandbox(schema: Value, values: Sequence[Value]) -> SchemaResult:
    unusable, faults = call("schema", schema=schema, values=values)
    return SchemaResult(unusable, [[(tuple(place), reason) for place, reason in own] for own in faults])
