"""Start from a text's projection, which decodes some thirty times faster than the text parses."""

import re
from itertools import pairwise

from functions.formats.document import Document
from functions.formats.hcl.document import UnreadHclDocument
from functions.formats.unread import UnreadDocument
from functions.formats.yaml import scalars, skim
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.reader import read
from functions.limits import LIMITS, check_text
from functions.model.collector import collector_paused
from functions.model.config import Config
from functions.model.projection import EXACT, most_nodes, read_projection
from functions.model.resource import Identity
from functions.model.toolchain import Toolchain
from functions.toolchains.kubernetes.toolchain import KUBERNETES
from functions.toolchains.kubernetes.types import is_list
from functions.toolchains.opentofu import OPENTOFU
from functions.toolchains.redaction import REDACTED
from functions.toolchains.table import get_toolchain
from functions.values import Value

_NAME_MARKS = 5
_LIST_KIND = re.compile(r"List(?![\w.-])")
_LETTER_ESCAPE = re.compile(r"\\[xuU\r\n]")  # with these, a word need not stand in the text as it reads


def stored_config(toolchain_name: str, text: str, projection: str) -> Config:
    """What `parse_config` gives, for a text that was stored with this very projection. Pass "" if there is none."""
    toolchain = get_toolchain(toolchain_name)
    return unparsed_config(toolchain, text, projection) or Config.parse(toolchain, text)


def unparsed_config(toolchain: Toolchain, text: str, projection: str, *, lists: bool = False) -> Config | None:
    """None if the projection may not say all, or if a limit may have been lowered below what the text needs.

    With `lists`, a text that is one Kubernetes List will do too. What surrounds its items is parsed.
    """
    if not is_trusted(projection, text):
        return None
    is_plain = _roots_are_resources(toolchain, text)
    if not (is_plain or (lists and "items:" in text)):
        return None
    if len(projection) > LIMITS.nodes and most_nodes(projection) > LIMITS.nodes:
        return None
    check_text(text)
    with collector_paused(text):
        resources = read_projection(projection)
        roots: list[Value] | None = [each.data for each in resources]
        if not is_plain:
            roots = _in_their_list(text, roots)
        if roots is None or _may_be_too_deep(projection, roots) or not (document := _document(toolchain, text, roots)):
            return None
        identities = [Identity((index,), *each[:4]) for index, each in enumerate(resources)] if is_plain else ()
        return Config(toolchain, document, identities)


def _in_their_list(text: str, items: Value) -> list[Value] | None:
    if len(skim.documents(text) or ()) != 1 or not skim.is_regular(text):
        return None
    starts = [*skim.entry_starts(text, skim.root_start(text), len(text)), len(text)]
    spans = [(start, end) for start, end in pairwise(starts) if text.startswith("items:", start)]
    if len(spans) != 1:
        return None
    [(start, end)] = spans
    around = read(f"{text[:start]}items: []\n{text[end:]}", scalars.KUBERNETES)[0]
    # The List's own nodes have to fit within what `most_nodes` counts for the names of its items.
    fits = around.events <= _NAME_MARKS * len(items)
    return [around.value | {"items": items}] if fits and is_list(around.value) else None


def is_trusted(projection: str, text: str) -> bool:
    """Redaction rewrites a proposal's text and its projection separately, so after it the two may disagree."""
    return projection.endswith(EXACT) and REDACTED not in text and REDACTED not in projection


def _roots_are_resources(toolchain: Toolchain, text: str) -> bool:
    """A projection has the items of a Kubernetes List, but not the List."""
    return toolchain is not KUBERNETES or not (
        _LETTER_ESCAPE.search(text) or (_LIST_KIND.search(text) and "items" in text)
    )


def _may_be_too_deep(projection: str, roots: list[Value]) -> bool:
    if projection.count("{") + projection.count("[") < LIMITS.depth:
        return False
    level = roots
    for _ in range(LIMITS.depth - 1):
        branches = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
        if not (level := [child for branch in branches for child in branch]):
            return False
    return True


def _document(toolchain: Toolchain, text: str, roots: list[Value]) -> Document | None:
    if toolchain.syntax != "yaml":
        return (UnreadHclDocument if toolchain is OPENTOFU else UnreadDocument)(text, roots, toolchain.parse)
    return YamlDocument.unread(text, scalars.KUBERNETES if toolchain is KUBERNETES else scalars.CORE, roots)
