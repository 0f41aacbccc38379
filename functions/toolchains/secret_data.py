"""Warnings about secrets that are written into a unit's text."""

import re
from collections.abc import Iterable

from functions.model.resource import Resource
from functions.toolchains.kubernetes.types import SECRET, TOOLCHAIN
from functions.toolchains.redaction import REDACTED
from functions.toolchains.table import parse_config
from functions.values import PLACEHOLDER, as_text

_SECRET_KIND = re.compile(r"""kind["']?\s*:\s*["']?Secret\b""")


def warnings_for_text(toolchain: str, text: str) -> list[str]:
    """For a text that is known to parse. Only one that may hold a Secret is parsed again."""
    suspect = toolchain == TOOLCHAIN and _SECRET_KIND.search(text)
    return secret_warnings(parse_config(toolchain, text).resources) if suspect else []


def secret_warnings(resources: Iterable[Resource]) -> list[str]:
    """One for each Secret that holds data. It quotes no value."""
    return [
        f"Secret {resource.short_name} (line {resource.line(field)}) has its {field} in the text, "
        "where every viewer of the space can read it, in every revision."
        for resource in resources
        if resource.type == SECRET
        for field in ("data", "stringData")
        if isinstance(entries := resource.get((field,)), dict)
        and any(value and as_text(value) not in (PLACEHOLDER, REDACTED) for value in entries.values())
    ]
