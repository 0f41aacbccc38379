"""Read a new text beside the stored one that it replaces, at a cost that follows the change."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from more_itertools import nth

from functions.api import ResourceMutation
from functions.errors import ParseError
from functions.formats.comments import may_hold_comment
from functions.formats.yaml.document import YamlDocument
from functions.limits import LIMITS, check_text
from functions.model.collector import collector_paused
from functions.model.config import Config
from functions.model.projection import ProjectedResource, most_nodes, read_projection
from functions.model.resource import Resource
from functions.model.toolchain import Toolchain
from functions.mutations.diff import diff, diff_resources, of_changed_resources
from functions.text.alignment import common_start
from functions.text.lines import changed_line
from functions.toolchains.stored import is_trusted, unparsed_config
from functions.values import leaves

_LONG_SCALAR = 2000
_LINE_CHANGES = {(True, True): "Update", (False, True): "Add", (True, False): "Delete"}  # by which side has the line
# A line can take such a null from the key above it, or hand it back. That key stays null, with another comment.
_BEFORE_A_NULL = re.compile(r"(?:.*+\n)??(?:\s|[#&!].*+)*+(?:null|~)(?!\S)", re.IGNORECASE)


class _ProjectedOnly(Resource):
    """A stored resource whose text is parsed only if more than its names and data are asked for."""

    def __init__(self, projected: ProjectedResource, position: int, parse: Callable[[], Config]) -> None:
        self.type, self.name, self.short_name, self.category, self.data = projected
        self._position, self._parse = position, parse

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parse().resources[self._position], name)


def read_save(toolchain: Toolchain, stored: str, projection: str, text: str) -> tuple[Config, list[ResourceMutation]]:
    """`text` parsed, and the `diff` to it from the stored text. `projection` is that one's, or "" if there is none."""
    check_text(text)
    before = after = None
    with collector_paused(text):
        with suppress(ParseError):  # the full parse below tells the fault and its line
            before = unparsed_config(toolchain, stored, projection, lists=True)
            after = before and _revised(before, projection, text)
        after = after or Config.parse(toolchain, text)
        if text == stored:
            return after, []
        parse = cache(partial(Config.parse, toolchain, stored))
        try:
            if before or not is_trusted(projection, stored):
                old = (before or parse()).resources
            else:
                old = [_ProjectedOnly(each, i, parse) for i, each in enumerate(read_projection(projection))]
            quick = None if _is_from_excerpt(after) else _diff_of_one_line(old, stored, after)
            return after, diff(before or parse(), after) if quick is None else quick
        except ParseError:
            # A limit was lowered since it was saved. The unit must stay editable, or it could never be made to fit.
            return after, diff(None, after)


def _revised(before: Config, projection: str, text: str) -> Config | None:
    if not isinstance(before.document, YamlDocument):
        return None
    # A few long scalars parse faster than their lines can be skimmed.
    if nth(leaves(before.document.roots), len(text) // _LONG_SCALAR) is None:
        return None
    document = before.document.revised(text, LIMITS.nodes - most_nodes(projection))
    return Config(before.toolchain, document) if document else None


def _is_from_excerpt(config: Config) -> bool:
    """Then `diff` knows which comments to compare."""
    return isinstance(config.document, YamlDocument) and any(chunk.recommented for chunk in config.document.chunks)


def _diff_of_one_line(old: Sequence[Resource], stored: str, new: Config) -> list[ResourceMutation] | None:
    """The mutations, if one line changed in a way that leaves every other value with the comment that it had."""
    lines = changed_line(stored, new.text)
    if lines is None or any("/*" in line or "*/" in line for line in lines):
        return None
    if _BEFORE_A_NULL.match(new.text, new.text.rfind("\n", 0, common_start(stored, new.text)) + 1):
        return None
    is_remark = all(not line.strip() or (line.lstrip()[0] == "#" and line.count("#") == 1) for line in lines)
    may_share_a_comment = any("," in line and may_hold_comment(line) for line in lines)
    if may_share_a_comment and not is_remark:
        return None
    mutations = of_changed_resources(diff_resources(old, new.resources, 0, comments=False))
    if not mutations:
        return [] if is_remark else None
    paths = [each for mutation in mutations for each in mutation["PathMutationMap"].items()]
    if len(mutations) > 1 or len(paths) != 1 or may_share_a_comment:
        return None
    [(path, info)] = paths
    shifts_a_list = info["MutationType"] != "Update" and path.rpartition(".")[2].isdigit()
    fits = info["MutationType"] == _LINE_CHANGES[bool(lines[0]), bool(lines[1])]
    return mutations if fits and not shifts_a_list else None
