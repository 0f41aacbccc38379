"""The secrets that a run has met, so that their copies and the messages that quote them are masked too."""

import re
from collections.abc import Iterable

from functions.formats.hcl.strings import unprotect
from functions.model.config import Config
from functions.values import Value
from units.providers.errors import MASK, SHORTEST_DISTINCTIVE, scrub
from units.providers.opentofu.policy import header
from units.providers.opentofu.schemas import Schemas
from units.providers.opentofu.values import SensitiveValue, read, render, secrets_in

_REFERENCE = re.compile(r"\b(?:var|local)\.[\w-]+")


class Masker:
    def __init__(self, credentials: Iterable[str]) -> None:
        self._secrets: set[str] = set()
        self.learn(SensitiveValue(list(credentials)))

    def learn(self, value: Value) -> Value:
        """Remember the value's secrets, to mask their copies. Short ones are skipped: they would match by chance."""
        self._secrets.update(text for text in secrets_in(value) if len(text) >= SHORTEST_DISTINCTIVE)
        return value

    def learn_text(self, config: Config, schemas: Schemas) -> None:
        """A write-only value is in no state, so it is looked for in the text, through locals and variables."""
        named: dict[str, Value] = {}
        found: list[str] = []
        for resource in config.resources:
            keyword, kind, name = header(resource)
            if keyword == "locals":
                named |= {f"local.{key}": value for key, value in resource.data.items()}
            elif keyword == "variable":
                named[f"var.{name}"] = default = resource.data.get("default")
                if resource.data.get("sensitive") or resource.data.get("ephemeral"):
                    found += secrets_in(SensitiveValue(default))
            else:
                mode = "managed" if keyword == "resource" else keyword
                found += secrets_in(read(resource.data, schemas.shape(mode, name if mode == "provider" else kind)))
        while found:
            self.learn(SensitiveValue(unprotect(text := found.pop())))
            for reference in _REFERENCE.findall(text):
                found += secrets_in(SensitiveValue(named.pop(reference, None)))

    def text(self, message: str) -> str:
        return scrub(message, self._secrets)

    def value(self, value: Value) -> Value:
        return render(value, MASK, "(known after apply)", self.text)
