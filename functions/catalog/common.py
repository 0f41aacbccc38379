"""Parameters that many functions share."""

from typing import Annotated

from functions.engine.parameters import Param
from functions.paths import Path, parse_path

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
