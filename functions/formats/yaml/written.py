"""What a YAML document says beyond its tree: tags, directives, repeated keys, and scalars that readers type apart."""

import re
from collections import defaultdict
from collections.abc import Iterator

from functions.formats.written import Written, marks_of, repeated
from functions.formats.yaml.chunk import Chunk
from functions.formats.yaml.geometry import Geometry
from functions.formats.yaml.nodes import Alias, Branch, Node, span_of
from functions.formats.yaml.places import value_node
from functions.formats.yaml.scalars import is_typed_somewhere
from functions.values import Place

_AGREED = re.compile(r"0|-?[1-9][0-9]*|true|True|TRUE|false|False|FALSE|~|null|Null|NULL|")
_DIRECTIVE = re.compile(r"(?<![^\r\n])%[^\r\n]*")

_Entry = tuple[Node, Node]  # a key and its value


def written_places(chunk: Chunk, root: Place) -> dict[Place, Written]:
    parsed = chunk.parsed
    places = dict(_walk(chunk.geometry, parsed.node, root))
    directives = _DIRECTIVE.findall(chunk.stream, parsed.start, span_of(parsed.node)[0])
    places[root] = places[root]._replace(marks=marks_of([*directives, places[root].marks]))
    return places


def _walk(text: Geometry, node: Node, place: Place) -> Iterator[tuple[Place, Written]]:
    """A place comes again with more to say once its key is known."""
    node = _target(node)
    yield place, _own(text, node)
    if not isinstance(node, Branch):
        return
    if node.keys is None:
        for index, item in enumerate(node.items):
            yield from _walk(text, item, (*place, index))
        return
    for name, entries in _rivals(node).items():
        key, value = entries[-1]
        yield from _walk(text, value, (*place, name))
        if len(entries) > 1:
            uses = [Written(f"{_source(text, k)}: {_source(text, v)}") for k, v in entries]
            yield (*place, name), repeated([*uses[:-1], _with_key(text, key, value)._replace(text=uses[-1].text)])
        elif is_typed_somewhere(name) or _own(text, _target(key)).marks:
            yield (*place, name), _with_key(text, key, value)


def _rivals(branch: Branch) -> dict[str, list[_Entry]]:
    """For each key, the entries that some reader takes for it. The one in our tree is last."""
    own: defaultdict[str, list[_Entry]] = defaultdict(list)
    merged: defaultdict[str, list[_Entry]] = defaultdict(list)
    for index, name in enumerate(branch.keys or ()):
        if index not in (branch.merges or ()):
            own[name].append((branch.items[2 * index], value_node(branch, index)))
            merged.pop(name, None)  # every reader prefers a key that follows the <<
            continue
        value, supplied = _target(value_node(branch, index)), dict[str, list[_Entry]]()
        assert isinstance(value, Branch)
        for source in reversed([*map(_target, value.items)] if value.keys is None else [value]):
            assert isinstance(source, Branch)
            supplied |= _rivals(source)
        for supplied_name, entries in supplied.items():
            merged[supplied_name][:0] = entries
    return {name: merged.get(name, []) + own.get(name, []) for name in own | merged}


def _target(node: Node) -> Node:
    return node.target if isinstance(node, Alias) else node


def _source(text: Geometry, node: Node) -> str:
    node = _target(node)
    return text.text[span_of(node)[0] : text.stop(node)]


def _own(text: Geometry, node: Node) -> Written:
    properties, body = text.properties(node)
    tag = marks_of(text.text[start:end] for start, end in properties if text.text[start] == "!")
    if not isinstance(node, tuple):
        return Written(f"{tag} …".lstrip(), tag)
    source = text.text[body : node[1]]
    doubtful = not _AGREED.fullmatch(source) and is_typed_somewhere(source)
    return Written(f"{tag} {source}".strip(), tag, source if doubtful else "", node[0])


def _with_key(text: Geometry, key: Node, value: Node) -> Written:
    """Our keys are all strings, but to other readers `on`, `1` and `"1"` are three kinds of key."""
    name, own = _own(text, _target(key)), _own(text, _target(value))
    typed_key = f"key {name.text}" if name.marks or is_typed_somewhere(name.text) else ""
    return Written(f"{name.text}: {own.text}", marks_of([typed_key, own.marks]), own.spelling)
