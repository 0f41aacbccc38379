"""Bounds on what one input may cost, each set by an environment variable."""

import os
from dataclasses import dataclass, fields

from functions.errors import EngineError, ParseError

MIB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    unit_bytes: int = 16 * MIB
    depth: int = 200
    nodes: int = 1_000_000
    invocations: int = 100
    parameters: int = 50
    expression_bytes: int = 64 * 1024
    evaluation_seconds: int = 5
    evaluation_bytes: int = 512 * MIB
    starlark_steps: int = 10_000_000
    busy_seconds: int = 60
    download_seconds: int = 300
    registry_reply_bytes: int = 16 * MIB
    artifact_bytes: int = 256 * MIB

    def describe(self, name: str) -> str:
        """The limit and its setting, for the end of a refusal."""
        return f"the limit is {getattr(self, name):,} ({_variable(name)})"


def _variable(name: str) -> str:
    return f"HEDGEROW_MAX_{name.upper()}"


def _from_environment() -> Limits:
    chosen = {}
    for field in fields(Limits):
        if text := os.environ.get(_variable(field.name)):
            if not text.isdecimal() or int(text) < 1:
                raise EngineError(f"{_variable(field.name)} must be a whole number above 0, not {text!r}")
            chosen[field.name] = int(text)
    return Limits(**chosen)


LIMITS = _from_environment()


def too_deep() -> str:
    return f"the nesting is too deep; {LIMITS.describe('depth')}"


def too_many_nodes() -> str:
    return f"there are too many nodes, counting what aliases expand to; {LIMITS.describe('nodes')}"


def _utf8_size(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError as error:
        raise ParseError.at("half of a surrogate pair is not valid Unicode", text, error.start) from None


def check_text(text: str) -> None:
    """Refuse text that is too long, or that no file or database could hold."""
    size = _utf8_size(text)
    if size > LIMITS.unit_bytes:
        raise ParseError(f"the text has {size:,} bytes; {LIMITS.describe('unit_bytes')}")
    if (offset := text.find("\0")) >= 0:
        raise ParseError.at("a NUL character is not allowed; is this a binary file?", text, offset)


def check_result_size(size: int) -> None:
    """Refuse a result by its estimated size, before memory is spent on making it."""
    if size > LIMITS.unit_bytes:
        raise EngineError(f"the result would have too many bytes; {LIMITS.describe('unit_bytes')}")


def check_expression(expression: str) -> None:
    size = _utf8_size(expression)
    if size > LIMITS.expression_bytes:
        raise EngineError(f"the expression has {size:,} bytes; {LIMITS.describe('expression_bytes')}")
