"""The decorator of the built-in functions, and parameters that many of them share."""

from functools import partial
from typing import Annotated

from functions.engine.function import function
from functions.engine.parameters import Param
from functions.paths import Path, parse_path

# A built-in function that reads the context must declare it. A test compares each declaration with the code.
builtin = partial(function, reads_context=False)

DNS_LABEL = "[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"

ResourceType = Annotated[str, Param("The type of resource, or * for all", example="apps/v1/Deployment")]
UserPath = Annotated[Path, Param("Keys and indexes joined by dots", example="spec.replicas", parse=parse_path)]
ContainerName = Annotated[str, Param("The container, or * for all", example="web", regexp=rf"^(?:\*|{DNS_LABEL})$")]


def _key_and_value(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    return key, value


KeyValue = Annotated[
    tuple[str, str],
    Param("A value for the expression", "max=5", regexp="(?s)^[^=]+=.*$", parse=_key_and_value, optional=True),
]
