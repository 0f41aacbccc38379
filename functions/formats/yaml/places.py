"""Find a place in a document's text, and read or write its comment."""

import re

from functions.formats.splices import Span
from functions.formats.yaml.geometry import Geometry
from functions.formats.yaml.nodes import Alias, Branch, Node, span_of
from functions.values import Place

REST_OF_LINE = re.compile(r"([ \t]*,)?[ \t]*(#[^\r\n]*|)(?=[\r\n]|\Z)")

Step = tuple[Branch, int]  # a collection, and which of its entries


def trail(node: Node, place: Place) -> list[Step]:
    """The entries that lead to a place. It ends early at an alias, a merged key or a missing one."""
    steps = []
    for key in place:
        if not isinstance(node, Branch):
            break
        index = node.position(key) if isinstance(key, str) else key
        if index is None or index >= len(node.keys or node.items):
            break
        steps.append((node, index))
        node = value_node(node, index)
    return steps


def value_node(branch: Branch, index: int) -> Node:
    return branch.items[index if branch.keys is None else 2 * index + 1]


def offset_of(root: Node, place: Place) -> int:
    steps = trail(root, place)
    if not steps:
        return span_of(root)[0]
    branch, index = steps[-1]
    return span_of(branch.items[index if branch.keys is None else 2 * index])[0]


def comment_span(text: Geometry, step: Step) -> Span | None:
    """An entry's end-of-line comment, or the empty span where one would go. None if the line goes on."""
    branch, index = step
    node = value_node(branch, index)
    position: int | None
    if text.style(node) in ("|", ">"):
        position = text.block_header(node)[1]
    elif isinstance(node, Alias | tuple) or node.flow:
        position = text.entry_stop(branch, index)
    else:
        properties = text.properties(node)[0]
        position = properties[-1][1] if properties else text.after_indicator(branch, index)
    found = None if position is None else REST_OF_LINE.match(text.text, position)
    return found.span(2) if found else None


def comment_slot(text: Geometry, steps: list[Step]) -> Span | None:
    """Where to write a comment for an entry: on its line, even if it shares that line with others."""
    steps = [*steps]
    while steps:
        if span := comment_span(text, steps[-1]):
            return span
        node = value_node(*steps[-1])
        if isinstance(node, Branch) and not node.flow:
            steps.append((node, 0))  # its first entry stands on the dash's line
        elif steps[-1][0].flow:
            steps.pop()
        else:
            break
    return None
