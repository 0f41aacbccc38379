"""Signs that a text which parses as YAML is an unrendered Helm template all the same."""

import re

from functions.formats.yaml.reader import plain_scalars

# Other programs have templates too (alert rules, dashboards), so only Helm's own objects give a chart away.
HELM_ACTION = re.compile(
    r"""\{\{-?\s*+(?:include\s|(?:[^{}\n]{0,200}?[\s(])?\$?\.(?:Values|Release|Chart|Capabilities|Files)\b)"""
)


def unquoted_actions(text: str) -> dict[str, int]:
    """The scalars that have `{{` outside quotes and block strings, each with its offset. The text must be valid."""
    return {value: offset for value, offset in plain_scalars(text) if "{{" in value}
