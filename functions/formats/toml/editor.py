"""Turn a change to a TOML file's tree into splices."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from functions.formats.brackets import Bracketed
from functions.formats.changes import Change, ListChange, MapChange
from functions.formats.splices import Span
from functions.formats.statements import Paragraph, Statements
from functions.formats.toml.outline import Body, Entry, Node
from functions.formats.toml.scalars import write_key, write_like, write_value
from functions.values import Value

_BLANK_LINE = re.compile(r"\n[ \t]*\r?\n")


class Editor:
    def __init__(self, text: str, root: Node) -> None:
        self.out, self.root = Statements(text), root
        self._spaced = len(root.sections) < 2 or _BLANK_LINE.search(text) is not None
        self._following = dict(zip(root.sections, root.sections[1:], strict=False))
        self._gone: set[Body] = set()
        self._removed_inline: defaultdict[Body, set[int]] = defaultdict(set)
        self._added_inline: defaultdict[Body, dict[int, list[str]]] = defaultdict(dict)

    def apply(self, change: MapChange) -> str:
        self._table(self.root, change, "")
        for body in {*self._removed_inline, *self._added_inline}:
            added = self._added_inline[body]
            if body.entries:
                spans = [(entry.start, entry.value.end) for entry in body.entries]
                Bracketed(self.out, (body.start + 1, body.end - 1), spans).edit(self._removed_inline[body], added)
            else:
                self.out.replace(body.start, body.end, f"{{ {', '.join(added[0])} }}")
        return self.out.result()

    def _value(self, node: Node, change: Change) -> None:
        """Change what stands after an equals sign or in an array."""
        if isinstance(change, MapChange):
            self._table(node, change, "")
        elif isinstance(change, ListChange):
            for index, inner in change.changed.items():
                self._value(node.items[index], inner)
            if change.inserted or change.removed:
                self._array(node, change)
        elif node.kind == "scalar":
            self.out.replace(node.start, node.end, write_like(change.value, self.out.text[node.start : node.end]))
        else:
            self.out.replace(node.start, node.end, write_value(change.value))

    def _array(self, node: Node, change: ListChange) -> None:
        single = bool(node.items) and self.out.text[node.items[-1].start] == "'"
        inserted = {
            index: [write_like(value, "''") if single else write_value(value) for value in values]
            for index, values in change.inserted.items()
        }
        spans = [(item.start, item.end) for item in node.items]
        Bracketed(self.out, (node.start + 1, node.end - 1), spans).edit({*change.removed}, inserted)

    def _table(self, node: Node, change: MapChange, prefix: str) -> None:
        """`prefix` is what the headers of the tables in this one begin with."""
        added = {}
        for key, inner in change.changed.items():
            child, name = node.children[key], prefix + write_key(key)
            if child.kind in ("scalar", "array", "inline"):
                self._value(child, inner)
            elif isinstance(inner, MapChange) and (inner.value or child.kind == "table"):
                self._table(child, inner, f"{name}.")
            elif isinstance(inner, ListChange) and _are_tables(inner.value):
                self._tables(child, inner, name)
            else:  # no header or dotted key is left that could stand for the new value
                self._remove(child)
                if child.kind == "dotted":
                    first = child.entries[0]
                    self._add_entry(first.body, first, f"{child.name} = {write_value(inner.value)}")
                elif inner.value == {}:
                    self._add_sections(child.sections[0], name, {})
                else:
                    added[key] = inner.value
        for key in change.removed:
            self._remove(node.children[key])
        if added := added | change.added:
            self._add(node, added, prefix)

    def _tables(self, node: Node, change: ListChange, name: str) -> None:
        for index, inner in change.changed.items():
            assert isinstance(inner, MapChange)
            self._table(node.items[index], inner, f"{name}.")
        for index in change.removed:
            self._remove(node.items[index])
        for index, values in change.inserted.items():
            if index < len(node.items):
                self._add_sections(node.items[index].sections[0], name, values, before=True)
            else:
                self._add_sections(node.sections[-1], name, values, like=node.items[-1].body)

    def _remove(self, node: Node) -> None:
        self._gone.update(node.sections)
        for section in node.sections:
            self.out.remove(self._section_lines(section))
        for entry in node.entries:
            if entry.body.inline:
                self._removed_inline[entry.body].add(entry.index)
            elif entry.body not in self._gone:
                self.out.remove(self._entry_lines(entry))

    def _add(self, node: Node, added: dict[str, Value], prefix: str) -> None:
        body = node.body
        last = node.entries[-1] if node.kind == "dotted" else body.entries[-1] if body and body.entries else None
        if node.kind == "dotted":
            pairs, tables = [*_dotted(f"{node.name}.", added)], {}
        else:
            # Among inline tables, as in a list of dependencies, a new table is one too.
            inline = node.kind == "inline" or (last and last.value.kind == "inline" and node is not self.root)
            tables = {} if inline else {key: value for key, value in added.items() if _needs_header(value)}
            pairs = [(write_key(key), value) for key, value in added.items() if key not in tables]
        if body:
            equals = "=" if last and last.equals == "=" else " = "
            for key, value in pairs:
                self._add_entry(body, last, key + equals + write_value(value))
        elif pairs:
            plain = {key: value for key, value in added.items() if key not in tables}
            self._add_sections(node.sections[0], prefix[:-1], plain, before=True)
        for key, value in tables.items():
            self._add_sections(node.sections[-1] if node.sections else None, prefix + write_key(key), value)

    def _add_entry(self, body: Body, after: Entry | None, text: str) -> None:
        if body.inline:
            self._added_inline[body].setdefault(after.index + 1 if after else 0, []).append(text)
        elif after:
            self.out.add_after(self._entry_lines(after), Paragraph(f"{self.out.margin(after.start)}{text}\n"))
        elif body is not self.root.body:
            self.out.add_after(self._section_lines(body), Paragraph(f"{self._margins(body)[1]}{text}\n"))
        elif self.root.sections:
            self.out.add_above(self._section_lines(self.root.sections[0]), text + "\n", self._spaced)
        else:
            self.out.add_last(Paragraph(text + "\n"))

    def _add_sections(
        self, anchor: Body | None, name: str, value: Value, *, before: bool = False, like: Body | None = None
    ) -> None:
        outer, inner = self._margins(like or anchor) if anchor else ("", "")
        for header, lines in _sections(name, value):
            text = "".join([f"{outer}{header}\n", *(f"{inner}{line}\n" for line in lines)])
            paragraph = Paragraph(text, self._spaced, block=True)
            if anchor is None:
                self.out.add_last(paragraph)
            elif before:
                self.out.add_before(self._section_lines(anchor), paragraph)
            else:
                following = self._following.get(anchor)
                end = self.out.above_comments(self.out.line_start(following.start)) if following else self.out.end
                self.out.add_after(self._section_lines(anchor), paragraph, below=self.out.above_blanks(end))

    def _margins(self, section: Body) -> tuple[str, str]:
        """The indentation of a header, and of the keys below it."""
        outer = self.out.margin(section.start)
        if section.entries:
            return outer, self.out.margin(section.entries[-1].start)
        if self._model is None:
            return outer, outer
        return outer, outer + self.out.margin(self._model.entries[0].start)[len(self.out.margin(self._model.start)) :]

    @cached_property
    def _model(self) -> Body | None:
        return next((section for section in self.root.sections if section.entries), None)

    def _entry_lines(self, entry: Entry) -> Span:
        return self.out.lines(entry.start, entry.value.end)

    def _section_lines(self, section: Body) -> Span:
        return self.out.lines(section.start, section.entries[-1].value.end if section.entries else section.end)


def _are_tables(value: Value) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _needs_header(value: Value) -> bool:
    return isinstance(value, dict) or _are_tables(value)


def _dotted(prefix: str, table: dict[str, Value]) -> Iterator[tuple[str, Value]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _dotted(f"{prefix}{write_key(key)}.", value)
        else:
            yield prefix + write_key(key), value


def _sections(name: str, value: Value) -> Iterator[tuple[str, list[str]]]:
    """The headers and lines of a table, or of an array of tables."""
    listed = isinstance(value, list)
    for table in value if listed else [value]:
        lines = [f"{write_key(key)} = {write_value(item)}" for key, item in table.items() if not _needs_header(item)]
        if listed or lines or not table:
            yield f"[[{name}]]" if listed else f"[{name}]", lines
        for key, item in table.items():
            if _needs_header(item):
                yield from _sections(f"{name}.{write_key(key)}", item)
