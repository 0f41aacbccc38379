"""Every function: those of this package's modules, and those that installed packages add."""

import importlib
import pkgutil
from importlib.metadata import entry_points

from functions.api import FunctionSignature
from functions.engine.function import FUNCTIONS
from functions.toolchains.table import get_toolchain

__all__ = ["FUNCTIONS", "signature", "signatures"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

for _entry_point in entry_points(group="hedgerow.functions"):
    try:
        _entry_point.load()
    except Exception as error:
        # Starting without it would turn each use of its functions into a puzzling "unknown function".
        raise RuntimeError(f"The functions of {_entry_point.value} cannot be loaded: {error}") from error


def signatures(toolchain_name: str | None = None) -> list[FunctionSignature]:
    every = [FUNCTIONS[name].signature for name in sorted(FUNCTIONS)]
    if toolchain_name is None:
        return every
    name = get_toolchain(toolchain_name).name
    return [found for found in every if name in found["Toolchains"]]


def signature(function_name: str) -> FunctionSignature | None:
    return FUNCTIONS[function_name].signature if function_name in FUNCTIONS else None
