"""Turn a change to an HCL file's roots into splices."""

import re
from collections import Counter

from functions.errors import EngineError
from functions.formats.brackets import Bracketed
from functions.formats.changes import Change, ListChange, MapChange
from functions.formats.document import repeated_key
from functions.formats.hcl.blocks import Block
from functions.formats.hcl.expressions import NAME, Node, Pair
from functions.formats.hcl.identity import IDENTITY, LOOSE, header_of
from functions.formats.hcl.values import quoted, write_key, write_like, write_value
from functions.formats.hcl.writer import Writer, header, indented
from functions.formats.splices import Span
from functions.formats.statements import Paragraph, Statements, joined
from functions.values import Value, lookup

_LINE_IS_OVER = re.compile(r"[ \t]*(?:#|//|\r?\n)")


def is_loose(root: Value) -> bool:
    return bool(lookup(root, (IDENTITY,)) == LOOSE)


class Editor:
    def __init__(self, text: str, file: Block) -> None:
        self.out, self.file = Statements(text), file
        self.writer = Writer(self.out, file)

    def apply(self, roots: list[Block], change: ListChange) -> str:
        """`roots` begins with the file itself if it has attributes of its own."""
        if sum(map(is_loose, change.value)) > 1:
            raise EngineError("an HCL file has only one set of top-level attributes")
        removed, inserted = [*change.removed], {index: [*values] for index, values in change.inserted.items()}
        for index, inner in change.changed.items():
            if isinstance(inner, MapChange) and is_loose(inner.value) == (roots[index] is self.file):
                self._body(roots[index], inner, top=True)
            else:
                removed.append(index)
                inserted.setdefault(index, []).append(inner.value)
        for index in removed:
            for statement in self.file.attributes.values() if roots[index] is self.file else [roots[index]]:
                self.out.remove(self._lines(statement))
        for index, values in sorted(inserted.items()):
            following = next((root for root in roots[index : index + 2] if root is not self.file), None)
            for data in values:
                if is_loose(data):
                    self._append(self.file, self.writer.members("", data))
                elif following:
                    self.out.add_before(self._lines(following), self.writer.block(data))
                elif roots and self.out.is_removed(last := self._lines(self.file.statements[-1])):
                    self.out.add_after(last, self.writer.block(data))
                else:
                    self.out.add_last(self.writer.block(data))
        return self.out.result()

    def _lines(self, statement: Pair | Block) -> Span:
        return self.out.lines(statement.start, statement.stop)

    def _body(self, block: Block, change: MapChange, *, top: bool = False) -> None:
        if change.value.get(IDENTITY) != block.value.get(IDENTITY) and block.keyword:
            self._relabel(block, *header_of(change.value, "" if top else block.keyword, len(block.labels)))
        added, removed = {}, [*change.removed]
        for key, inner in change.changed.items():
            if key in block.attributes:
                self._value(block.attributes[key].node, inner, spread=not block.one_line)
            elif (
                key in block.blocks and isinstance(inner, ListChange) and all(isinstance(v, dict) for v in inner.value)
            ):
                self._blocks(block.blocks[key], inner)
            elif key != IDENTITY:
                removed.append(key)
                added[key] = inner.value
        members = self.writer.members(block.keyword, added | change.added)
        gone = [
            s
            for key in removed
            for s in ([block.attributes[key]] if key in block.attributes else block.blocks.get(key, []))
        ]
        if not block.one_line:
            for statement in gone:
                self.out.remove(self._lines(statement))
            self._append(block, members)
        elif members or gone:
            self._unfold(block, members, emptied=bool(gone))

    def _relabel(self, block: Block, keyword: str, labels: list[str]) -> None:
        keyword_end = block.start + len(block.keyword)
        if len(labels) != len(block.labels):
            self.out.replace(
                block.start, block.label_spans[-1][1] if block.labels else keyword_end, header(keyword, labels)
            )
            return
        self.out.replace(block.start, keyword_end, keyword)
        for label, old, (start, end) in zip(labels, block.labels, block.label_spans, strict=True):
            if label != old:
                bare = self.out.text[start] != '"' and NAME.fullmatch(label)
                self.out.replace(start, end, label if bare else quoted(label))

    def _blocks(self, blocks: list[Block], change: ListChange) -> None:
        for index, inner in change.changed.items():
            assert isinstance(inner, MapChange)
            self._body(blocks[index], inner)
        for index in change.removed:
            self.out.remove(self._lines(blocks[index]))
        for index, values in change.inserted.items():
            neighbour = blocks[min(index, len(blocks) - 1)]
            add = self.out.add_before if index < len(blocks) else self.out.add_after
            for data in values:
                add(self._lines(neighbour), self._beside(neighbour, self.writer.block(data, neighbour.keyword)))

    def _beside(self, neighbour: Pair | Block, paragraph: Paragraph) -> Paragraph:
        return paragraph._replace(text=indented(paragraph.text, self.out.margin(neighbour.start)))

    def _append(self, block: Block, members: list[Paragraph]) -> None:
        statements = block.statements if block.keyword else [*block.attributes.values()]
        if statements:
            for member in members:
                self.out.add_after(self._lines(statements[-1]), self._beside(statements[-1], member))
        elif block.keyword:
            self._fill(block.end - 1, joined(members))
        elif members and block.statements:
            self.out.add_above(self._lines(block.statements[0]), joined(members), spaced=True)
        elif members:
            self.out.add_last(Paragraph(joined(members)))

    def _fill(self, closing: int, lines: str) -> None:
        """Add lines above a closing bracket that has a line to itself."""
        self.out.insert(self.out.line_start(closing), indented(lines, self.out.margin(closing) + self.writer.step))

    def _unfold(self, block: Block, members: list[Paragraph], *, emptied: bool) -> None:
        """A block on one line can hold only one attribute."""
        start, end = block.opening, block.end - 1
        margin, inner = self.out.margin(block.start), self.out.text[start:end]
        lines = indented(joined(members), margin + self.writer.step) + margin
        if emptied or not inner.strip():
            self.out.replace(start, end, f"\n{lines}" if members else "")
        else:
            self.out.replace(start, end - len(inner.lstrip()), f"\n{margin}{self.writer.step}")
            self.out.replace(start + len(inner.rstrip()), end, "\n" * (1 + members[0].spaced) + lines)

    def _value(self, node: Node, change: Change, *, spread: bool) -> None:
        """With `spread`, the value has its lines to itself, so a new object may take several."""
        if isinstance(change, MapChange):
            self._object(node, change)
        elif isinstance(change, ListChange):
            self._tuple(node, change)
        elif isinstance(change.value, str):
            self.out.replace(node.start, node.end, write_like(change.value, node, self.out.text[node.start : node.end]))
        else:
            text = write_value(change.value, self.writer.step if spread else "")
            margin = self.out.margin(node.start) if "\n" in text else ""
            self.out.replace(node.start, node.end, text.replace("\n", "\n" + margin))

    def _tuple(self, node: Node, change: ListChange) -> None:
        for index, inner in change.changed.items():
            self._value(node.items[index], inner, spread=self.out.starts_line(node.items[index].start))
        if change.inserted or change.removed:
            last = node.items[-1] if node.items else None
            spread = last and self.out.starts_line(last.start) and "\n" in self.out.text[last.start : last.end]
            step = self.writer.step if spread else ""
            inserted = {i: [write_value(value, step) for value in values] for i, values in change.inserted.items()}
            spans = [(item.start, item.end) for item in node.items]
            Bracketed(self.out, (node.start + 1, node.end - 1), spans).edit({*change.removed}, inserted)

    def _object(self, node: Node, change: MapChange) -> None:
        pairs = node.pairs
        indexes, counts = {pair.key: index for index, pair in enumerate(pairs)}, Counter(pair.key for pair in pairs)
        for key in (*change.changed, *change.removed):
            if counts[key] > 1:
                raise repeated_key(key, self.out.text.count("\n", 0, pairs[indexes[key]].start) + 1)
        for key, inner in change.changed.items():
            pair = pairs[indexes[key]]
            self._value(pair.node, inner, spread=self.out.starts_line(pair.start))
        if change.added or change.removed:
            self._resize(node, {indexes[key] for key in change.removed}, change.added)

    def _resize(self, node: Node, removed: set[int], added: dict[str, Value]) -> None:
        pairs, text = node.pairs, self.out.text
        spread = self.out.starts_line(pairs[-1].start if pairs else node.end - 1)
        colons = pairs and text[pairs[-1].key_end : pairs[-1].node.start].startswith(":")
        spell = quoted if pairs and all(text[pair.start] == '"' for pair in pairs) and len(pairs) > 1 else write_key
        step = self.writer.step if spread else ""
        items = [f"{spell(key)}{': ' if colons else ' = '}{write_value(value, step)}" for key, value in added.items()]
        lines = "".join(f"{item}\n" for item in items)
        if not pairs and spread:
            self._fill(node.end - 1, lines)
        elif not pairs and not text[node.start + 1 : node.end - 1].strip():
            self.out.replace(node.start, node.end, f"{{ {', '.join(items)} }}")
        elif pairs and all(self.out.starts_line(p.start) and _LINE_IS_OVER.match(text, p.node.end) for p in pairs):
            for index in removed:
                self.out.remove(self.out.lines(pairs[index].start, pairs[index].node.end))
            if lines:
                last = pairs[-1]
                self.out.add_after(self.out.lines(last.start, last.node.end), self._beside(last, Paragraph(lines)))
        else:
            spans = [(pair.start, pair.node.end) for pair in pairs]
            Bracketed(self.out, (node.start + 1, node.end - 1), spans).edit(removed, {len(pairs): items})
