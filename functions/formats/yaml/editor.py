"""Turn a change to one YAML document into splices."""

import re
from collections import Counter
from enum import IntEnum
from functools import cached_property

from functions.formats.brackets import Bracketed
from functions.formats.changes import Change, ListChange, MapChange, Replace
from functions.formats.yaml.geometry import Geometry
from functions.formats.yaml.layout import Layout, write_block_scalar, write_flow, write_spread
from functions.formats.yaml.nodes import Branch, Node, span_of
from functions.formats.yaml.places import value_node
from functions.formats.yaml.scalars import can_be_block, escape, quote_for, write_scalar
from functions.values import Value

_BLANKS = re.compile(r"([ \t\n]+)")


class StyleKept(IntEnum):
    """How much of a scalar's present form an edit tries to keep. Each is the fallback for the one before."""

    WORDS = 0  # touch only the words that differ
    STYLE = 1  # write the scalar anew in its style
    NOTHING = 2  # write it on one line, where no neighbour can disturb it


class RepeatedKeyError(Exception):
    def __init__(self, key: str, offset: int) -> None:
        super().__init__(key, offset)
        self.key, self.offset = key, offset


class Editor(Geometry):
    """The text must end in a line break."""

    def __init__(self, text: str, start: int, end: int, root: Node, style_kept: StyleKept) -> None:
        super().__init__(text, start, end)
        self.root, self.style_kept = root, style_kept
        self.scalars: list[tuple[str, bool, Value]] = []  # one-line scalars swapped: text, in flow style, value
        self.restructured = False

    @cached_property
    def _layout(self) -> Layout:
        return self.layout(self.root, cautious=self.style_kept is StyleKept.NOTHING)

    @cached_property
    def _is_json(self) -> bool:
        root = self.root
        return isinstance(root, Branch) and root.flow and bool(root.items) and self.style(root.items[0]) == '"'

    def apply(self, change: Change) -> None:
        root = self.root
        if isinstance(root, Branch) and not isinstance(change, Replace) and (root.flow or change.value):
            self._edit_branch(root, change)
            return
        self.restructured = True
        start = self.properties(root)[1]
        in_block = change.value and isinstance(root, Branch) and not root.flow
        text = self._layout.block(change.value, self.column(start)).strip() if in_block else write_flow(change.value)
        self.replace(start, self.stop(root), text)

    def _edit_branch(self, branch: Branch, change: MapChange | ListChange) -> None:
        if isinstance(change, ListChange):
            for index, inner in change.changed.items():
                self._edit_entry(branch, index, branch.value[index], inner)
            removed, inserted = set(change.removed), change.inserted
        else:
            keys = branch.keys or []
            self._refuse_repeated(branch, keys, change)
            for key, inner in change.changed.items():
                position = branch.position(key)
                assert position is not None
                self._edit_entry(branch, position, branch.value[key], inner)
            gone = set(change.removed)
            removed = {index for index, key in enumerate(keys) if key in gone} if gone else set()
            inserted = {len(keys): [*change.added.items()]} if change.added else {}
        if removed or inserted:
            self.restructured = True
            (self._resize_flow if branch.flow else self._resize_block)(branch, removed, inserted)

    def _refuse_repeated(self, branch: Branch, keys: list[str], change: MapChange) -> None:
        if branch.merges or len(keys) != len(branch.value):
            counts = Counter(keys)
            for key in (*change.changed, *change.removed):
                if counts[key] > 1 and (position := branch.position(key)) is not None:
                    raise RepeatedKeyError(key, span_of(branch.items[2 * position])[0])

    def _edit_entry(self, parent: Branch, index: int, old: Value, change: Change) -> None:
        node = value_node(parent, index)
        if isinstance(node, Branch) and not isinstance(change, Replace) and self._keeps_form(parent, node, change):
            self._edit_branch(node, change)
        elif not (isinstance(node, tuple) and self._swap_scalar(node, old, change.value, parent.flow)):
            self.restructured = True
            if parent.flow:
                self._rewrite_in_flow(parent, index, node, change.value)
            else:
                self._rewrite_in_block(parent, index, node, change.value)

    def _keeps_form(self, parent: Branch, node: Branch, change: MapChange | ListChange) -> bool:
        if not node.flow:
            return bool(change.value)  # block style has no way to write an empty collection
        bare_pair = parent.flow and parent.keys is None and self.text[self.properties(node)[1]] not in "[{"
        return not bare_pair and (parent.flow or bool(node.items))  # an empty {} or [] grows into a block

    def _swap_scalar(self, node: tuple[int, int], old: Value, new: Value, flow: bool) -> bool:
        """The usual edit: one scalar for another where it stands. False if it needs more than that."""
        properties, start = self.properties(node)
        end, style = node[1], self.style(node)
        both_strings = isinstance(old, str) and isinstance(new, str)
        tagged = any(self.text[position] == "!" for position, _ in properties)
        if start == end or isinstance(new, dict | list) or (tagged and not both_strings):
            return False
        source = self.text[start:end]
        spread = "\n" in source or "\r" in source
        if both_strings and (spread or "\\" in source) and self._swap_words(node, style, old, new, flow):
            return True
        if style in ("|", ">") or (isinstance(new, str) and "\n" in new and not style and not flow):
            return False
        text = write_scalar(new, style or ('"' if self._is_json else ""), flow=flow)
        self.replace(start, end, text)
        self.scalars.append((text, flow, new))
        self.restructured |= spread or bool(properties) or self.text[start - 1] != " " or self.text[end] == "#"
        return True

    def _swap_words(self, node: tuple[int, int], style: str, old: str, new: str, flow: bool) -> bool:
        """Change only the words that differ, so that a long string keeps its line breaks and escapes."""
        was, now = _BLANKS.split(old), _BLANKS.split(new)
        if self.style_kept is not StyleKept.WORDS or was[1::2] != now[1::2] or [*map(bool, was)] != [*map(bool, now)]:
            return False
        if style in ("|", ">"):
            fits, position = can_be_block(new), self.line_end(self.block_header(node)[1])
        else:
            fits = quote_for(new.replace("\n", " "), style, flow=flow) == style
            position = self.properties(node)[1] + len(style)
        edits = []
        for before, after in zip(was[::2], now[::2], strict=True):
            word = escape(before, style)
            position = self.text.find(word, position, node[1])
            if position < 0 or not fits:
                return False
            if before != after:
                edits.append((position, position + len(word), escape(after, style)))
            position += len(word)
        for edit in edits:
            self.replace(*edit)
        self.restructured = True
        return True

    def _anchor(self, node: Node) -> list[str]:
        return [self.text[start:end] for start, end in self.properties(node)[0] if self.text[start] == "&"]

    def _rewrite_in_flow(self, parent: Branch, index: int, node: Node, value: Value) -> None:
        start, end = span_of(node)
        lines = self._flow_value(parent, value).replace("\n", "\n" + self._margin(parent))
        text = " ".join([*self._anchor(node), lines])
        if parent.keys is None or start < end:
            self.replace(start, end, f" {text}" if self.text[start - 1] == ":" else text)
        elif (after := self.after_colon(parent, index)) is None:
            self.insert(self.entry_stop(parent, index), f": {text}")
        else:
            self.insert(after, f" {text}")

    def _rewrite_in_block(self, parent: Branch, index: int, node: Node, value: Value) -> None:
        """Replace a value's first line and its further lines separately, so that a comment on the first stays."""
        column = self.column(self.entry_start(parent, 0))
        anchor, style = self._anchor(node), self.style(node)
        if isinstance(node, tuple) and style in ("|", ">") and self._stays_block_scalar(value):
            present = self.block_column(node)
            inner = present if 0 < present - column < 10 else column + 2
            head, lines = write_block_scalar(value, column, inner, style)
        else:
            head, lines = self._layout.parts(value, column, after_dash=parent.keys is None, compact=not anchor)
        head = "".join(f" {part}" for part in (*anchor, head) if part)
        stop = self.entry_stop(parent, index)
        after = self.after_indicator(parent, index)
        if after is None:
            self.insert(self.next_line(stop), f"{' ' * column}:{head}\n{lines}")
            return
        properties, body = self.properties(node)
        head_end = stop
        if style in ("|", ">"):
            head_end = self.block_header(node)[1]
        elif isinstance(node, Branch) and not node.flow:
            head_end = properties[-1][1] if properties else after
            if not self.starts_line(body):
                head_end = self.line_end(stop)
        self.replace(after, head_end, head)
        self.replace(self.next_line(head_end), self.next_line(stop), lines)

    def _stays_block_scalar(self, value: Value) -> bool:
        return isinstance(value, str) and can_be_block(value) and self.style_kept is not StyleKept.NOTHING

    def _flow_quote(self, branch: Branch) -> str:
        """New entries are quoted as their neighbours are, so that JSON stays JSON."""
        example = next((b for b in (branch, self.root) if isinstance(b, Branch) and b.flow and b.items), None)
        return self.style(example.items[0]) if example else ""

    def _flow_value(self, branch: Branch, value: Value) -> str:
        """The text of a new value in a flow collection. In JSON with one entry a line, it is laid out that way too."""
        if self._is_json and branch.items and self.starts_line(span_of(branch.items[0])[0]):
            return write_spread(value, "", self._margin(self.root))
        return write_flow(value, '"' if self._is_json else self._flow_quote(branch))

    def _margin(self, node: Node) -> str:
        """The indentation of a collection's first entry, if that starts a line."""
        position = span_of(node.items[0] if isinstance(node, Branch) else node)[0]
        return self.text[self.line_start(position) : position] if self.starts_line(position) else ""

    def _resize_flow(self, branch: Branch, removed: set[int], inserted: dict[int, list[Value]]) -> None:
        quote = self._flow_quote(branch)
        if branch.keys is None:
            spans = [*map(span_of, branch.items)]
            texts = {at: [self._flow_value(branch, value) for value in values] for at, values in inserted.items()}
        else:
            spans = [(span_of(key)[0], self.entry_stop(branch, i)) for i, key in enumerate(branch.items[::2])]
            texts = {
                at: [f"{write_flow(k, quote)}: {self._flow_value(branch, v)}" for k, v in entries]
                for at, entries in inserted.items()
            }
        Bracketed(self, (self.properties(branch)[1] + 1, branch.end - 1), spans).edit(removed, texts)

    def _resize_block(self, branch: Branch, removed: set[int], inserted: dict[int, list[Value]]) -> None:
        first = self.entry_start(branch, 0)
        column = self.column(first)
        lines = {
            at: self._layout.block(values if branch.keys is None else dict(values), column)
            for at, values in inserted.items()
        }
        if not self.starts_line(first) and (0 in removed or 0 in lines):
            self._resize_after_dash(branch, removed, lines)
        for at, text in lines.items():
            self.insert(self.after_entry(branch, at - 1, column) if at else self.above_comments(first), text)
        for index in removed:
            start = self.line_start(self.entry_start(branch, index))
            self.delete(start, self.next_line(self.entry_stop(branch, index)))

    def _resize_after_dash(self, branch: Branch, removed: set[int], lines: dict[int, str]) -> None:
        """Edit the entries that share a line with the list's dash, and take them out of `removed` and `lines`."""
        first = self.entry_start(branch, 0)
        margin = " " * self.column(first)
        new, end, index = lines.pop(0, ""), first - len(margin), 0
        comments = ""
        while index in removed:
            removed.remove(index)
            comments += self.text[end : self.line_start(self.entry_start(branch, index))]
            end = self.next_line(self.entry_stop(branch, index))
            index += 1
            new += lines.pop(index, "")
        if not index:
            self.insert(first, new.lstrip(" ") + margin)
        elif new:
            self.replace(first, end, new.lstrip(" "))
            self.replace_exactly(end, end, comments)
        elif not comments.strip() and not self.text[end : (following := self.entry_start(branch, index))].strip():
            self.delete(first, following)
        else:
            self.replace_exactly(first - 1, end, self.eol + comments)
