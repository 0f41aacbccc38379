"""Functions that find what parses well but seldom means what its author thinks."""

from collections.abc import Iterator

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.engine.findings import Finding, findings, judge
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.pitfalls import pitfalls
from functions.model.draft import Unit
from functions.toolchains.kubernetes.list_keys import key_field
from functions.values import Fault, Place, Value


@builtin()
def vet_format(unit: Unit) -> ValidationResult:
    """Fail on YAML anchors, aliases, empty values, duplicate keys, bare yes, no, on, off, y or n, and octals like 0755.

    Also fails on a key that is written before a `<<` that supplies it too. Other formats always pass.
    """
    found: list[Finding] = []
    for resource in unit.resources:
        if isinstance(resource.document, YamlDocument):
            found += findings(resource, pitfalls(resource.document, resource.place))
    return judge(found)


@builtin()
def vet_merge_keys(unit: Unit) -> ValidationResult:
    """Fail where elements of a keyed list share a key, such as two containers or two variables with one name."""
    return judge([found for resource in unit.resources for found in findings(resource, _shared_keys(resource.data))])


def _shared_keys(value: Value, place: Place = ()) -> Iterator[Fault]:
    if not isinstance(value, dict | list):
        return
    if isinstance(value, list) and place:
        first: dict[tuple[str, ...], int] = {}
        for index, element in enumerate(value):
            if field := key_field(str(place[-1]), [element]):
                # One port may be listed once for each protocol.
                key = (field, str(element[field]), str(element.get("protocol") or "TCP"))
                if (earlier := first.setdefault(key, index)) != index:
                    yield (*place, index, field), f"duplicate {field} {key[1][:100]}: element {earlier} has it too"
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _shared_keys(child, (*place, step))
