"""Find the YAML that different readers understand differently, or that hides what a file says."""

import re
from collections import Counter
from collections.abc import Iterator

from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.geometry import Geometry
from functions.formats.yaml.nodes import MERGE_KEY, Alias, Branch, Node
from functions.formats.yaml.places import trail, value_node
from functions.formats.yaml.reader import read_events
from functions.formats.yaml.scalars import OLD_BOOLEANS
from functions.values import Fault, Place, Value, lookup

_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]*[0-9]")


def pitfalls(document: YamlDocument, place: Place) -> Iterator[Fault]:
    """The pitfalls in the resource at `place`, each with its place inside that resource."""
    chunk = document.chunk(int(place[0]))
    steps = trail(chunk.parsed.node, place[1:])
    return _scan(chunk.geometry, value_node(*steps[-1]) if steps else chunk.parsed.node, ())


def kubectl_reading(document: YamlDocument, place: Place) -> Value:
    """The value at `place` as kubectl reads it: a `<<` replaces the keys that are written before it.

    YAML says that a map's own keys win wherever they stand, and that is how the document itself reads.
    Where no `<<` is written, the result is the document's own value, so `is` tells cheaply that nothing differs.
    """
    chunk = document.chunk(int(place[0]))
    if MERGE_KEY not in chunk.text:
        return lookup(document.roots, place)
    return lookup(read_events(chunk.text, document.schema, merges_win=True)[0].value, place[1:])


def _scan(text: Geometry, node: Node, place: Place) -> Iterator[Fault]:
    if isinstance(node, Alias):
        yield place, f"the alias {text.text[node.start : node.end]} hides the value; write it out"
        return
    properties, body = text.properties(node)
    marks = [text.text[start:end] for start, end in properties]
    yield from ((place, f"the anchor {mark} lets other places share this value") for mark in marks if mark[0] == "&")
    if isinstance(node, Branch):
        yield from _scan_entries(text, node, place)
    elif not any(mark[0] == "!" for mark in marks) and (reason := _misread(text.text[body : node[1]])):
        yield place, reason


def _scan_entries(text: Geometry, branch: Branch, place: Place) -> Iterator[Fault]:
    for position, child in enumerate(branch.items):
        yield from _scan(text, child, (*place, position if branch.keys is None else branch.keys[position // 2]))
    for key, count in Counter(branch.keys).items():
        if count > 1:
            yield (*place, key), f"duplicate key: it is written {count} times, and only the last one counts"
    for key in _overridden_by_merge(branch):
        yield (*place, key), "a << below this key also supplies it, and kubectl takes that value; move the << above it"


def _overridden_by_merge(branch: Branch) -> list[str]:
    """The keys that are written before a `<<` that also supplies them."""
    return [
        key
        for index, merged in (branch.merges or {}).items()
        for key in dict.fromkeys(key for source in (merged if isinstance(merged, list) else [merged]) for key in source)
        if (position := branch.position(key)) is not None and position < index
    ]


def _misread(source: str) -> str:
    if not source:
        return 'the value is empty; write null, "", [] or {}'
    if source in OLD_BOOLEANS:
        return f"a bare {source} is a boolean to some readers and a string to others; quote it, or write true or false"
    if _LEADING_ZERO.fullmatch(source):
        return "a number with a leading zero is octal to some readers and decimal to others"
    return ""
