"""The OpenTofu/HCL toolchain: each top-level block is a resource."""

import re
from collections.abc import Iterator

from functions.errors import ParseError
from functions.formats.document import Document
from functions.formats.hcl.document import HclDocument
from functions.formats.hcl.identity import BLOCK_NAME, CATEGORY, IDENTITY, TYPE
from functions.model.registry import name_registry
from functions.model.resource import Identity
from functions.model.toolchain import Toolchain
from functions.values import lookup

_NAME = (IDENTITY, BLOCK_NAME)
_CATEGORIES = {"resource": "Resource", "data": "DynamicData"}


def _identify(document: Document) -> Iterator[Identity]:
    for index, root in enumerate(document.roots):
        category, block_type, name = fields = [lookup(root, (IDENTITY, key)) for key in (CATEGORY, TYPE, BLOCK_NAME)]
        if not all(isinstance(field, str) for field in fields):  # only blocks that arrive as YAML can lack them
            reason = f"a block needs the strings {CATEGORY}, {TYPE} and {BLOCK_NAME} under {IDENTITY}"
            raise ParseError(reason, document.line((index,)))
        yield Identity((index,), block_type, name, name, _CATEGORIES.get(category, "Invalid"))


def _normalize_name(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")


OPENTOFU = Toolchain(
    name="OpenTofu/HCL",
    extension=".tf",
    syntax="terraform",
    parse=HclDocument,
    identify=_identify,
    registry=name_registry(_NAME),
    normalize_name=_normalize_name,
    name_separator="_",
    name_place=_NAME,
    context_places={},
    category="Resource",
)
