"""What the operator allows, from the HEDGEROW_OPENTOFU_* variables."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from units.providers.driver import seconds_setting
from units.providers.errors import ProviderError

PREFIX = "HEDGEROW_OPENTOFU_"
REGISTRIES = {"tofu": "registry.opentofu.org", "terraform": "registry.terraform.io"}


def switched_on(name: str) -> bool:
    return os.environ.get(PREFIX + name, "").strip().lower() in ("1", "true", "yes", "on")


def disabled_reason() -> str:
    return "" if switched_on("ENABLED") else f"OpenTofu targets are off until the operator sets {PREFIX}ENABLED=true."


@dataclass(frozen=True)
class Settings:
    program: Path
    bubblewrap: Path | None
    mirror: Path | None
    modules: Path | None
    readable: list[Path]
    writable: list[Path]
    timeout: int
    grace: int

    @classmethod
    def read(cls, engine: str) -> "Settings":
        if reason := disabled_reason():
            raise ProviderError(reason)
        sandboxed = not switched_on("UNSANDBOXED")
        advice = f"HCL runs only under bubblewrap, unless the operator sets {PREFIX}UNSANDBOXED=true."
        return cls(
            program=_program(engine, "The operator has to install it."),
            bubblewrap=_program("bwrap", advice) if sandboxed else None,
            mirror=next(iter(_paths("MIRROR")), None),
            modules=next(iter(_paths("MODULES")), None),
            readable=_paths("READABLE"),
            writable=_paths("WRITABLE"),
            timeout=seconds_setting("HEDGEROW_OPENTOFU_TIMEOUT", 3600),
            grace=seconds_setting("HEDGEROW_OPENTOFU_GRACE", 60),
        )


def _program(name: str, advice: str) -> Path:
    if not (found := shutil.which(name)):
        raise ProviderError(f"{name} is not on the worker's PATH. {advice}")
    return Path(found).resolve()


def _paths(name: str) -> list[Path]:
    paths = [Path(text).absolute() for text in os.environ.get(PREFIX + name, "").split(os.pathsep) if text]
    for path in paths:
        if not path.exists():
            raise ProviderError(f"{PREFIX}{name} names {path}, which does not exist.")
    return paths
