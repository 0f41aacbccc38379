"""Functions on the --flag=value items of containers' args."""

import re
from collections.abc import Iterator
from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import ContainerName, builtin
from functions.engine.parameters import Param
from functions.model.attributes import Attribute
from functions.model.draft import Unit
from functions.model.registry import getter_setter_entry
from functions.toolchains.kubernetes.pods import containers
from functions.toolchains.kubernetes.types import TOOLCHAIN

_ENTRY = getter_setter_entry(
    "args.*#value", "container-flag", "container-flag", accessor=re.compile(r"(?s)--[^=]+=(?P<value>.*)")
)

Flag = Annotated[str, Param("The flag, with or without its --", example="log-level", regexp=r"^(?:--)?[^-=\s][^=\s]*$")]


@builtin(TOOLCHAIN)
def get_container_flag(unit: Unit, container_name: ContainerName, container_flag: Flag) -> list[AttributeValue]:
    """Read the value of a --flag=value item in a container's args."""
    return [found.report() for found in _flag_values(unit, container_name, container_flag)]


@builtin(TOOLCHAIN)
def set_container_flag(
    unit: Unit,
    container_name: ContainerName,
    container_flag: Flag,
    flag_value: Annotated[str, Param("Its value", example="debug")],
) -> None:
    """Set the value of a --flag=value item in a container's args. A missing flag is not added."""
    for found in _flag_values(unit, container_name, container_flag):
        found.write(flag_value)


def _flag_values(unit: Unit, container_name: str, flag: str) -> Iterator[Attribute]:
    prefix = f"--{flag.removeprefix('--')}="
    for resource, container in containers(unit, container_name):
        bindings = (("container-name", resource.get((*container, "name")) or container_name), ("container-flag", flag))
        args = resource.get((*container, "args"))
        for index, item in enumerate(args if isinstance(args, list) else ()):
            if isinstance(item, str) and item.startswith(prefix):
                yield Attribute(resource, (*container, "args", index), "value", _ENTRY, bindings)
