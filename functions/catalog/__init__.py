"""The built-in functions. Every module in this package is imported, which registers the functions in it."""

import importlib
import pkgutil

from functions.api import FunctionSignature
from functions.function import FUNCTIONS
from functions.toolchains import get_toolchain

__all__ = ["FUNCTIONS", "signature", "signatures"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def signatures(toolchain_name: str | None = None) -> list[FunctionSignature]:
    every = [FUNCTIONS[name].signature for name in sorted(FUNCTIONS)]
    if toolchain_name is None:
        return every
    name = get_toolchain(toolchain_name).name
    return [found for found in every if name in found["Toolchains"]]


def signature(function_name: str) -> FunctionSignature | None:
    return FUNCTIONS[function_name].signature if function_name in FUNCTIONS else None
