"""The engine's mutations and outputs, laid out for templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from console.web.core.diff_rows import Diff, read_diff
from units.models import RunResult

TONES = {"Add": "good", "Delete": "bad", "Update": "info", "Replace": "warn"}

# The columns of the outputs that are lists of records: heading, then key.
COLUMNS = {
    "AttributeValueList": {"Type": "ResourceType", "Resource": "ResourceName", "Path": "Path", "Value": "Value"},
    "ResourceInfoList": {"Type": "ResourceType", "Resource": "ResourceName"},
    "ResourceList": {"Type": "ResourceType", "Resource": "ResourceName", "Body": "ResourceBody"},
}
VALIDATION_TYPES = ("ValidationResult", "ValidationResultList")


@dataclass(frozen=True)
class Change:
    kind: str
    resource: Mapping[str, str]
    path: str
    value: str

    @property
    def tone(self) -> str:
        return TONES[self.kind]


@dataclass(frozen=True)
class Output:
    """One type of output: a table if it has headings, otherwise a plain value."""

    name: str
    headings: list[str]
    value: Any


def changes(mutations: Sequence[Mapping[str, Any]]) -> list[Change]:
    """One row for each changed path, and one for each resource that came or went as a whole."""
    rows = []
    for mutation in mutations:
        whole, paths = mutation["ResourceMutationInfo"], mutation.get("PathMutationMap") or {}
        if whole["MutationType"] not in {"None", "Update"}:
            rows.append(Change(whole["MutationType"], mutation["Resource"], "", ""))
        rows += [
            Change(info["MutationType"], mutation["Resource"], path, info["Value"].rstrip("\n"))
            for path, info in paths.items()
            if info["MutationType"] in TONES
        ]
    return rows


def output_tables(outputs: Mapping[str, Any]) -> list[Output]:
    """Every output but the validation results, which have a component of their own."""
    tables = []
    for name, value in outputs.items():
        if columns := COLUMNS.get(name):
            rows = [[item.get(key, "") for key in columns.values()] for item in value]
            tables.append(Output(name, list(columns), rows))
        elif name not in VALIDATION_TYPES:
            tables.append(Output(name, [], value["Payload"] if name == "YAML" else value))
    return tables


@dataclass(frozen=True)
class Findings:
    """All that a run found and did in one unit."""

    result: RunResult
    diff: Diff
    changes: list[Change]
    validations: list[dict[str, Any]]
    outputs: list[Output]


def validations(outputs: Mapping[str, Any], invocations: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The validation results, each merged with its invocation."""
    verdicts = (verdict for name in VALIDATION_TYPES for verdict in outputs.get(name, []))
    return [{**verdict, **invocations[verdict["Index"]]} for verdict in verdicts]


def findings(result: RunResult, invocations: Sequence[Mapping[str, Any]]) -> Findings:
    checks = validations(result.outputs, invocations)
    return Findings(
        result, read_diff(result.shown_diff), changes(result.shown_mutations), checks, output_tables(result.outputs)
    )
