"""Read YAML into plain trees and, beside them, trees of source spans."""

import re
from collections.abc import Iterator
from typing import Any

from yaml import (
    AliasEvent,
    DocumentEndEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    MarkedYAMLError,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)
from yaml._yaml import CParser
from yaml.reader import ReaderError

from functions.errors import ParseError
from functions.formats.yaml.nodes import MERGE_KEY, Alias, Branch, Node, ParsedDocument, span_of
from functions.formats.yaml.scalars import NUMBER_STARTS, Schema
from functions.formats.yaml.simple import read_simple
from functions.limits import LIMITS, too_deep, too_many_nodes
from functions.values import Value

TEMPLATE = "this is an unrendered Helm or Go template ({{ … }}); render it first, for example with `helm template`"
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))
# "{{" where YAML expects a key or a value. Inside a string it may well be meant for another program.
_TEMPLATE_ACTION = re.compile(r"""^[ \t]*+(?:- +)*+(?:[\w./-]++:[ \t]++)?(?:[^\s"'#{|>]*+)(\{\{)""", re.MULTILINE)


def read(text: str, schema: Schema) -> list[ParsedDocument]:
    """Every document of a text that has no byte order mark."""
    return read_simple(text, schema) or read_events(text, schema)


def read_events(text: str, schema: Schema, *, merges_win: bool = False) -> list[ParsedDocument]:
    """With `merges_win`, a `<<` replaces the keys above it, as it does for kubectl."""
    try:
        return _Reader(text, schema, merges_win).documents()
    except MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except ReaderError as error:
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        raise ParseError.at(f"the control character U+{error.character:04X} is not allowed", text, offset) from None
    except UnicodeDecodeError as error:
        escapes = "".join(f"%{byte:02x}" for byte in error.object[error.start : error.start + 2])
        found = re.search(escapes, text, re.IGNORECASE)
        raise ParseError.at("a tag's escapes are not valid UTF-8", text, found.start() if found else 0) from None


def plain_scalars(text: str) -> list[tuple[str, int]]:
    """Each scalar of a valid text that is neither quoted nor a block, with its offset."""
    events: Iterator[Any] = iter(CParser(text).get_event, None)
    scalars: list[Any] = [each for each in events if type(each) is ScalarEvent and not each.style]
    return [(each.value, each.start_mark.index) for each in scalars]


def count_events(text: str) -> int | None:
    """Run libyaml alone, which builds no Python objects. None if the text does not parse."""
    try:
        return int(CParser(text).raw_parse())
    except (MarkedYAMLError, ReaderError):
        return None


def _syntax_error(error: MarkedYAMLError, text: str) -> ParseError:
    assert error.problem_mark is not None
    offset, reason = error.problem_mark.index, str(error.problem)
    if "nesting depth" in reason:  # the scanner looks ahead, so it can reach libyaml's own limit before we see ours
        return ParseError.at(too_deep(), text, offset)
    if error.context_mark is not None and error.context_mark.line != error.problem_mark.line:
        reason += f" {error.context} that starts on line {error.context_mark.line + 1}"
    if text[offset : offset + 1] == "\t":
        reason = "a tab cannot indent YAML; use spaces"
    elif (space := text.find("\xa0", _line_before(text, offset), offset + 1)) >= 0:
        return ParseError.at(f"{reason}; this is a no-break space (U+00A0), not a plain one", text, space)
    return _refusal(reason, text, offset)


def _line_before(text: str, offset: int) -> int:
    """The start of the last line with text on it before the one at this offset."""
    return text.rfind("\n", 0, len(text[: text.rfind("\n", 0, offset) + 1].rstrip())) + 1


def _refusal(reason: str, text: str, offset: int) -> ParseError:
    """Blame a template action at or just before the fault, which is where the parser trips over one."""
    start = _line_before(text, offset)
    end = text.find("\n", offset)
    action = _TEMPLATE_ACTION.search(text, start, len(text) if end < 0 else end)
    return ParseError.at(TEMPLATE, text, action.start(1)) if action else ParseError.at(reason, text, offset)


class _Reader:
    def __init__(self, text: str, schema: Schema, merges_win: bool) -> None:
        self.text, self.schema, self.merges_win = text, schema, merges_win
        self.anchors: dict[str, tuple[Node, Value] | None] = {}
        self.sizes: dict[int, tuple[int, int, int]] = {}
        self.expanded_characters = 0

    def documents(self) -> list[ParsedDocument]:  # noqa: C901
        """One loop with its state in locals: a call or an attribute for each event would cost a fifth more."""
        words, resolve, max_depth = self.schema.words, self.schema.resolve, LIMITS.depth
        budget = LIMITS.nodes
        documents: list[ParsedDocument] = []
        stack: list[tuple[Branch, list[Value], Any]] = []
        branch = Branch(0, False, None)
        items, keys = branch.items, branch.keys
        values: list[Value] = []
        at_key = has_aliases = False
        start = events_before = 0
        event: Any
        for count, event in enumerate(iter(CParser(self.text).get_event, None)):
            kind = type(event)
            if kind is ScalarEvent:
                value = event.value
                node: Node = (event.start_mark.index, event.end_mark.index)
                anchor = event.anchor
                if at_key:
                    if value == MERGE_KEY and not event.style:
                        branch.merges = {**(branch.merges or {}), len(values): None}
                elif event.tag is not None:
                    value = resolve(value) if event.tag in _TYPED_TAGS else value
                elif (value in words or value[0] in NUMBER_STARTS) and not event.style:
                    value = resolve(value)
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                if at_key:
                    raise _refusal("a key must be a scalar, not a map or a list", self.text, event.start_mark.index)
                if len(stack) >= max_depth:
                    raise ParseError.at(too_deep(), self.text, event.start_mark.index)
                if event.anchor is not None:
                    self.anchors[event.anchor] = None  # not usable from inside itself
                stack.append((branch, values, event.anchor))
                at_key = kind is MappingStartEvent
                branch = Branch(event.start_mark.index, event.flow_style, [] if at_key else None)
                items, keys, values = branch.items, branch.keys, []
                continue
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                value = values if keys is None else dict(zip(keys, values, strict=True))
                if branch.merges:
                    value = self._merged(branch, values)
                branch.end, branch.value, node = event.end_mark.index, value, branch
                branch, values, anchor = stack.pop()
                items, keys, at_key = branch.items, branch.keys, False
            elif kind is AliasEvent:
                node, value, size = self._alias(event, len(stack), at_key)
                budget -= size - 1
                anchor, has_aliases = None, True
            else:
                if kind is DocumentStartEvent:
                    start, events_before, has_aliases = event.start_mark.index, count, False
                    self.anchors = {}
                elif kind is DocumentEndEvent:
                    documents.append(
                        ParsedDocument(start, items.pop(), values.pop(), has_aliases, count - events_before + 1)
                    )
                continue
            budget -= 1
            if budget < 0:
                raise ParseError.at(too_many_nodes(), self.text, event.start_mark.index)
            if anchor is not None:
                self.anchors[anchor] = (node, value)
            items.append(node)
            if at_key:
                keys.append(value)  # type: ignore[union-attr]
                at_key = False
            else:
                values.append(value)
                at_key = keys is not None
        return documents

    def _alias(self, event: Any, depth: int, at_key: bool) -> tuple[Alias, Value, int]:
        start = event.start_mark.index
        target = self.anchors.get(event.anchor)
        if target is None:
            where = "contains it" if event.anchor in self.anchors else "is not defined before it"
            raise ParseError.at(f"the anchor of the alias *{event.anchor} {where}", self.text, start)
        node, value = target
        if at_key and not isinstance(value, str):
            raise ParseError.at("an alias that is a key must name a string", self.text, start)
        size, height, characters = self._measure(value)
        self.expanded_characters += characters
        if depth + height > LIMITS.depth:
            raise ParseError.at(too_deep(), self.text, start)
        if self.expanded_characters > LIMITS.unit_bytes:
            reason = f"the aliases expand to too many bytes; {LIMITS.describe('unit_bytes')}"
            raise ParseError.at(reason, self.text, start)
        return Alias(start, event.end_mark.index, node), value, size

    def _measure(self, value: Value) -> tuple[int, int, int]:
        """Nodes, height and characters of a value with its aliases expanded, without expanding them."""
        if not isinstance(value, dict | list):
            return 1, 0, len(value) if isinstance(value, str) else 0
        if id(value) not in self.sizes:
            children = [*value, *value.values()] if isinstance(value, dict) else value
            sizes, heights, characters = zip((1, 0, 0), *map(self._measure, children), strict=True)
            self.sizes[id(value)] = (sum(sizes), max(heights) + 1, sum(characters))
        return self.sizes[id(value)]

    def _merged(self, branch: Branch, values: list[Value]) -> dict[str, Value]:
        """A map's own keys win over merged ones, and of merged maps the first wins."""
        assert branch.merges is not None
        assert branch.keys is not None
        result: dict[str, Value] = {}
        for index, (key, value) in enumerate(zip(branch.keys, values, strict=True)):
            if index not in branch.merges:
                result[key] = value
                continue
            branch.merges[index] = value
            merged: dict[str, Value] = {}
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    offset = span_of(branch.items[2 * index])[0]
                    raise ParseError.at("the merge key << needs a map or a list of maps", self.text, offset)
                merged = source | merged
            result = result | merged if self.merges_win else merged | result
        return result
