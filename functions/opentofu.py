"""The OpenTofu/HCL toolchain: each top-level block is a resource."""

import re
from collections.abc import Iterator

from functions.formats.document import Document
from functions.formats.hcl.document import HclDocument
from functions.formats.hcl.identity import BLOCK_NAME, CATEGORY, IDENTITY, TYPE
from functions.registry import name_registry
from functions.toolchain import Identity, Toolchain

_NAME = (IDENTITY, BLOCK_NAME)
_CATEGORIES = {"resource": "Resource", "data": "DynamicData"}


def _identify(document: Document) -> Iterator[Identity]:
    for index, root in enumerate(document.roots):
        block = root[IDENTITY]
        name = block[BLOCK_NAME]
        yield Identity((index,), block[TYPE], name, name, _CATEGORIES.get(block[CATEGORY], "Invalid"))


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
