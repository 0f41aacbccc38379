"""Keep an edit to the place that it addresses, when anchors, aliases or merge keys share its value."""

from functions.formats.changes import Change, ListChange, MapChange, Replace
from functions.formats.yaml.nodes import MERGE_KEY, Alias, Branch, Node
from functions.values import Value, same

_GONE = object()


def unshare(node: Node, old: Value, change: Change) -> Change | None:
    """Restate a change to the data as a change to what is written.

    An alias stays wherever its anchor will hold the wanted value, and is written out wherever it will not.
    """
    return _Unsharer().visit(node, old, change)


class _Unsharer:
    def __init__(self) -> None:
        self.after_edit: dict[int, Value] = {}  # by the id of each node that survives

    def visit(self, node: Node, old: Value, change: Change | None) -> Change | None:
        wanted = change.value if change else old
        if isinstance(node, Alias):
            return None if same(self._value_of(node, old), wanted) else Replace(wanted)
        self.after_edit[id(node)] = wanted
        if not isinstance(node, Branch) or isinstance(change, Replace):
            return change
        if node.keys is None:
            return self._list(node, change if isinstance(change, ListChange) else ListChange(old)) or None
        return self._map(node, node.keys, change if isinstance(change, MapChange) else MapChange(old)) or None

    def _list(self, node: Branch, change: ListChange) -> ListChange:
        result = ListChange(change.value, {}, change.inserted, change.removed)
        removed = set(change.removed)
        for index, item in enumerate(node.items):
            if index not in removed and (inner := self.visit(item, node.value[index], change.changed.get(index))):
                result.changed[index] = inner
        return result

    def _map(self, node: Branch, keys: list[str], change: MapChange) -> MapChange:
        wanted = change.value
        result = MapChange(wanted)
        merged: list[Value] = []
        for index, key in enumerate(keys):
            item = node.items[2 * index + 1]
            if node.merges and index in node.merges:
                value = self._value_of(item, node.merges[index])
                merged += value if isinstance(value, list) else [value]
            elif key not in wanted:
                result.removed.append(key)
            elif node.position(key) == index:
                self.after_edit[id(node.items[2 * index])] = key
                if inner := self.visit(item, node.value[key], change.changed.get(key)):
                    result.changed[key] = inner
        inherited: dict[str, Value] = {}
        if all(isinstance(source, dict) and source.keys() <= wanted.keys() for source in merged):
            for source in merged:
                inherited = source | inherited
        else:  # no override can take a merged key away, so the merge is written out
            result.removed.append(MERGE_KEY)
        for key, value in wanted.items():
            if node.position(key) is None and not same(inherited.get(key, _GONE), value):
                result.added[key] = value
        return result

    def _value_of(self, node: Node, old: Value) -> Value:
        """What an alias, or the operand of a merge key, will mean if it is left as it is."""
        if isinstance(node, Alias):
            return self.after_edit.get(id(node.target), _GONE)
        if isinstance(node, Branch) and node.keys is None:
            return [*map(self._value_of, node.items, old)]
        return _GONE if self.visit(node, old, None) else old
