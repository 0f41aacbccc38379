"""Turn faults that have a place into a validation's result."""

from collections.abc import Iterable
from typing import TypeAlias

from functions.api import ValidationResult, verdict
from functions.model.attributes import Attribute
from functions.model.draft import DraftResource
from functions.values import Fault

Finding: TypeAlias = tuple[Attribute, str]  # a value, and what is wrong with it


def findings(resource: DraftResource, faults: Iterable[Fault]) -> list[Finding]:
    return [(Attribute(resource, place), reason) for place, reason in faults]


def judge(found: list[Finding]) -> ValidationResult:
    """Passed if nothing was found. Otherwise each finding gives a detail and a failed attribute."""
    details = [str(attribute.resource.error(attribute.place, reason)) for attribute, reason in found]
    return verdict(not found, details, [attribute.report() for attribute, _ in found])
