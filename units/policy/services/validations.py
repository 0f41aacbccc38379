"""Attaching validation results to revisions. Workers call this, having checked the run's role and locked the units."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from functions.api import FunctionInvocation
from units.models import Revision, Run, Validation


class Verdict(NamedTuple):
    """The ValidationResults that one invocation gave for one revision's text."""

    revision: Revision
    invocation: FunctionInvocation
    results: list[dict[str, Any]]


def record_verdicts(*, run: Run, verdicts: Sequence[Verdict]) -> None:
    """Store the verdicts. Each replaces any earlier one of the same invocation on the same revision."""
    rows = {}
    for revision, invocation, results in verdicts:
        check: dict[str, Any] = {
            "FunctionName": invocation["FunctionName"],
            "Arguments": invocation.get("Arguments") or [],
        }
        if "FunctionVersion" in invocation:
            check["FunctionVersion"] = invocation["FunctionVersion"]
        key = hashlib.sha256(json.dumps(check, sort_keys=True).encode()).hexdigest()
        passed = all(result["Passed"] for result in results)
        rows[revision.pk, key] = Validation(
            revision=revision, run=run, key=key, invocation=check, results=results, passed=passed
        )
    Validation.objects.bulk_create(
        rows.values(),
        update_conflicts=True,
        unique_fields=["revision", "key"],
        update_fields=["run", "results", "passed", "checked_at"],
    )
