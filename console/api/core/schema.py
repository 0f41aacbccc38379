"""A correction to the generated OpenAPI document."""

from typing import Any


def mend_nullable_json(result: Any, **_: object) -> Any:
    """Any JSON that may be null comes out as "exactly one of anything and null", which null itself fails."""
    if isinstance(result, list):
        return [mend_nullable_json(item) for item in result]
    if not isinstance(result, dict):
        return result
    return {
        key: mend_nullable_json(value)
        for key, value in result.items()
        if (key, value) != ("oneOf", [{}, {"type": "null"}])
    }
