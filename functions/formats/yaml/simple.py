"""A shortcut for the plainest YAML, which most manifests are: one entry a line, and nothing that spans lines.

It gives exactly what libyaml's events would, in half the time, because it makes no event or mark objects.
At the first line that it is not sure of it gives up, and it never reports an error: both are left to libyaml.
"""

import re

from functions.formats.yaml.nodes import Branch, Node, ParsedDocument
from functions.formats.yaml.scalars import NUMBER_STARTS, Schema
from functions.limits import LIMITS
from functions.values import Value

QUOTED = r""" "[ !#-\[\]-~]*+" | '[ -&(-~]*+' """
PLAIN = r"""(?:[\w/.$(~=+] | -(?=[!-~])) (?:[!-9;-~]++ | :(?=[!-~]) | \ ++(?=[!"$-~]))*+"""
_ITEM = rf"""{QUOTED} | \w[\w./=-]*+"""
_LINE = re.compile(
    rf"""(
        (\ *+) (-\ ++)?+ (?: (\w[\w./-]{{0,400}}+) (:\ ++ | :(?![^\r\n])) )?+
        ({PLAIN} | {QUOTED} | \{{\}} | \[ (?: (?:{_ITEM}) (?: ,\ (?:{_ITEM}) )*+ )? \])?+
        \ *+ (?: (?<![^\ \n])\# [^\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]*+ )?+ (?:\r?\n | \Z)
    ) | (?s:.+)""",
    re.VERBOSE | re.ASCII,
)
_ITEMS = re.compile(_ITEM, re.VERBOSE | re.ASCII)
_BLOCK_SCALAR = re.compile(r": [|>]")


def read_simple(text: str, schema: Schema) -> list[ParsedDocument] | None:  # noqa: C901
    """One loop with its state in locals, since a call for each line would cost a third more."""
    if 4 * text.count("\n") > LIMITS.nodes or _BLOCK_SCALAR.search(text):
        return None
    lines = _LINE.findall(text)
    if len(lines) > 1 and not lines[-2][0]:  # the last match is the empty one at the end
        return None
    words, resolve, deepest = schema.words, schema.resolve, LIMITS.depth - 2
    documents: list[ParsedDocument] = []
    stack: list[tuple[int, Branch]] = []
    branch = top = Branch(0, False, [])  # stands above each document's root
    top.value = {}
    items, keys, data = top.items, top.keys, top.value
    column, end, marker, events = -1, 0, -1, 0
    waiting, waiting_at = "", 0  # a key whose value, if it has one, starts on a later line
    value: Value
    for line, indent, dash, key, colon, source in lines:
        position, indentation = end, len(indent)
        end += len(line)
        if not (key or dash):
            if not source:
                continue
            if source != "---" or indentation or (marker >= 0 and not stack):
                return None
            if stack:
                documents.append(_finish(top, branch, waiting_at if waiting else None, marker, events))
                branch, items, keys, data = top, top.items, top.keys, top.value
                stack, column, events, waiting = [], -1, 0, ""
            marker = position
            continue
        position += indentation
        if waiting or not stack:
            if indentation > column or (indentation == column and dash):
                stack.append((column, branch))
                branch, column = Branch(position, False, None if dash else []), indentation
                items.append(branch)
                data[waiting] = branch.value = [] if dash else {}
                items, keys, data = branch.items, branch.keys, branch.value
                events += 2
            else:
                items.append((waiting_at, waiting_at))
                events += 1
            waiting = ""
        while indentation < column or (indentation == column and keys is None and not dash):
            column, branch = stack.pop()
            items, keys, data = branch.items, branch.keys, branch.value
        if indentation != column or len(stack) > deepest or (dash and keys is not None):
            return None
        if dash:
            position += len(dash)
            if key:
                stack.append((column, branch))
                branch, column = Branch(position, False, []), indentation + len(dash)
                items.append(branch)
                branch.value = {}
                data.append(branch.value)
                items, keys, data = branch.items, branch.keys, branch.value
                events += 2
            elif not source:
                return None
        if key:
            keys.append(key)  # type: ignore[union-attr]
            items.append((position, position := position + len(key)))
            events += 1
            if not source:
                waiting, waiting_at, data[key] = key, position + 1, None
                continue
            position += len(colon)
        node: Node = (position, position + len(source))
        if (first := source[0]) in "\"'":
            value = source[1:-1]
        elif first in "[{":
            node = _flow(source, position, schema)
            value = node.value
            events += 1 + len(node.items)
        else:
            value = resolve(source) if first in NUMBER_STARTS or source in words else source
        items.append(node)
        events += 1
        if key:
            data[key] = value
        else:
            data.append(value)
    if not stack:
        return None
    documents.append(_finish(top, branch, waiting_at if waiting else None, marker, events))
    return documents if sum(document.events for document in documents) <= LIMITS.nodes else None


def _finish(top: Branch, innermost: Branch, empty_value_at: int | None, marker: int, events: int) -> ParsedDocument:
    if empty_value_at is not None:
        innermost.items.append((empty_value_at, empty_value_at))
        events += 1
    root = top.items.pop()
    assert isinstance(root, Branch)
    return ParsedDocument(root.start if marker < 0 else marker, root, root.value, False, events + 2)


def _flow(source: str, position: int, schema: Schema) -> Branch:
    """An empty map, or a list of scalars."""
    is_map = source == "{}"
    branch = Branch(position, True, [] if is_map else None)
    branch.end, branch.value = position + len(source), {} if is_map else []
    for item in _ITEMS.finditer(source):
        branch.items.append((position + item.start(), position + item.end()))
        branch.value.append(item[0][1:-1] if item[0][0] in "\"'" else schema.resolve(item[0]))
    return branch
