"""The toolchains that the engine has."""

from functions.errors import EngineError
from functions.kubernetes.toolchain import KUBERNETES
from functions.toolchain import Toolchain

TOOLCHAINS: dict[str, Toolchain] = {toolchain.name: toolchain for toolchain in (KUBERNETES,)}


def get_toolchain(name: str) -> Toolchain:
    if name not in TOOLCHAINS:
        raise EngineError(f"unknown toolchain {name[:100]!r}; choose one of {', '.join(TOOLCHAINS)}")
    return TOOLCHAINS[name]
