"""The toolchains that the engine has."""

from functools import partial

from functions.appconfig import app_config
from functions.errors import EngineError
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.scalars import CORE
from functions.kubernetes.toolchain import KUBERNETES
from functions.toolchain import Toolchain

TOOLCHAINS: dict[str, Toolchain] = {
    toolchain.name: toolchain
    for toolchain in (
        KUBERNETES,
        app_config("YAML", ".yaml", "yaml", partial(YamlDocument.parse, schema=CORE)),
    )
}


def get_toolchain(name: str) -> Toolchain:
    if name not in TOOLCHAINS:
        raise EngineError(f"unknown toolchain {name[:100]!r}; choose one of {', '.join(TOOLCHAINS)}")
    return TOOLCHAINS[name]
