"""Rewrite a compiled expression into one that the binding runs well. This runs only inside the sandbox.

A function written in Python gets a copy of each argument, crashes the process if that holds an optional, and cannot
return one.
"""

from functions.languages.sandbox import cel_syntax as syntax
from functions.languages.sandbox.cel_libraries import formats, lists
from functions.languages.sandbox.cel_syntax import CHOICE, Node, call

_MAP_INSERT = "cel.@mapInsert"
_LIST_METHODS = {each.name.removeprefix(".") for each in lists.OVERLOADS}


def runnable(serialized: bytes) -> bytes:
    return syntax.rewrite(serialized, _replace)


def _replace(node: Node) -> Node:
    if node.kind == "loop":
        return _building_its_map_once(node)
    if node.kind == "call" and node.name in _LIST_METHODS and len(node.parts) <= 2:  # a longer one is for text
        return syntax.method(node.name, *map(_without_optionals, node.parts))
    if node.kind == "call" and node.name in formats.GIVE_OPTIONALS:
        return call("optional.ofNonZeroValue", call(f"@{node.name}", *node.parts))
    return node


def _building_its_map_once(loop: Node) -> Node:
    """transformMap and transformMapEntry would hand the whole map to Python at each turn. Collect entries instead."""
    items, _, step, result = loop.parts
    insert = step.parts[1] if step.name == CHOICE else step
    if insert.name != _MAP_INSERT:
        return loop
    _, *added = insert.parts
    append = call("_+_", result, syntax.list_of(syntax.map_of(*added) if len(added) == 2 else added[0]))
    step = append if insert is step else call(CHOICE, step.parts[0], append, result)
    entries = syntax.loop(loop.name, loop.variables, items, syntax.list_of(), step, result)
    return call(lists.JOIN_MAPS, _without_optionals(entries))


def _without_optionals(node: Node) -> Node:
    """The same value, or a fault if an optional lies anywhere within it, which is what `format` cannot print."""
    if node.kind == "constant":
        return node
    value = syntax.variable("@value")
    printed = syntax.method("format", syntax.text("[%s]"), syntax.list_of(value))
    sound = call("_||_", call(lists.REFUSE_OPTIONAL), call("_!=_", printed, syntax.text("")))
    # The first test passes on a fault of the value itself, which the refusal would hide.
    test = call(CHOICE, call("_==_", syntax.list_of(value), syntax.list_of()), value, sound)
    return syntax.binding(value.name, node, call(CHOICE, test, value, value))
