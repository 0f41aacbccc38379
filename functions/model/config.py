"""A unit's text, parsed into resources."""

from collections.abc import Sequence
from typing import Any

from functions.errors import ParseError
from functions.formats.document import Document
from functions.formats.fences import blame_fence, refuse_fence_keys
from functions.limits import check_text
from functions.model.collector import collector_paused
from functions.model.resource import Identity, Resource
from functions.model.toolchain import Toolchain


class Config:
    """It never changes, so one parse can serve any number of functions."""

    def __init__(self, toolchain: Toolchain, document: Document, identities: Sequence[Identity] = ()) -> None:
        self.toolchain, self.document, self.text = toolchain, document, document.text
        facts: dict[Any, Any] = {}
        # Resources do not point back at their config, so that a parse is freed without the cycle collector.
        self.resources = [
            Resource(document, identity, facts) for identity in identities or toolchain.identify(document)
        ]

    @classmethod
    def parse(cls, toolchain: Toolchain, text: str) -> "Config":
        check_text(text)
        with collector_paused(text):
            try:
                document = toolchain.parse(text)
            except ParseError as error:
                raise blame_fence(error, text) from None
            if toolchain.untyped:
                refuse_fence_keys(document)
            return cls(toolchain, document)


class LazyConfig(Config):
    """A text that is parsed only if its resources are asked for. Errors in it are raised then."""

    def __init__(self, toolchain: Toolchain, text: str) -> None:
        self.toolchain, self.text = toolchain, text

    def __getattr__(self, name: str) -> Any:
        if name not in ("document", "resources"):
            raise AttributeError(name)
        vars(self).update(vars(Config.parse(self.toolchain, self.text)))
        return vars(self)[name]
