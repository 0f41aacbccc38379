"""Find the things in the text that libyaml's events do not mark: dashes, colons, comments and true ends."""

import re
from collections.abc import Iterator

from functions.formats.splices import Span, Splices, scan
from functions.formats.yaml.layout import Layout
from functions.formats.yaml.nodes import Alias, Branch, Node, span_of

_FILLER = re.compile(r"(?:\s+|#[^\r\n]*)*+")
_PROPERTY = re.compile(r"!<[^>]*>|[&!][^\s,\[\]{}]*|")
_BLOCK_HEADER = re.compile(r"[|>]?[-+0-9]*")
_INDENT_OF_TEXT = re.compile(r"[\r\n]( *+)[^\r\n]")
_COMMENT_LINE = re.compile(r"( *)#")


class Geometry(Splices):
    def skip_filler(self, position: int) -> int:
        return scan(_FILLER, self.text, position).end()

    def properties(self, node: Node) -> tuple[list[Span], int]:
        """The spans of a node's anchor and tag, and where its content starts."""
        position, end = span_of(node)
        if isinstance(node, Branch) and node.items:
            end = span_of(node.items[0])[0]
        found = []
        while position < end and self.text[position] in "&!":
            found.append(scan(_PROPERTY, self.text, position).span())
            position = min(self.skip_filler(found[-1][1]), end)
        return found, position

    def style(self, node: Node) -> str:
        """A scalar's quote or block indicator, or an empty string."""
        if not isinstance(node, tuple):
            return ""
        body = self.properties(node)[1]
        return self.text[body] if body < node[1] and self.text[body] in "\"'|>" else ""

    def block_header(self, node: Node) -> Span:
        return scan(_BLOCK_HEADER, self.text, self.properties(node)[1]).span()

    def block_column(self, node: Span) -> int:
        """The indentation of a block scalar's text, or 0 if it has none."""
        lines = _INDENT_OF_TEXT.finditer(self.text, self.block_header(node)[1], node[1])
        return min((len(line[1]) for line in lines), default=0)

    def stop(self, node: Node) -> int:
        """The end of a node's own text, without the comments and blank lines after it."""
        while isinstance(node, Branch) and not node.flow:
            last = node.items[-1]
            # The missing value of an explicit key is marked at the next token.
            without_colon = (
                node.keys and isinstance(last, tuple) and last[0] == last[1] and self.text[last[0] - 1] != ":"
            )
            node = node.items[-2 if without_colon else -1]
        if isinstance(node, Alias | Branch):
            return node.end
        if self.style(node) not in ("|", ">"):
            return node[1]
        start, header_end = self.block_header(node)
        content = self.text[header_end : node[1]]
        if "+" in self.text[start:header_end]:
            return header_end + len(content.removesuffix("\n").removesuffix("\r"))
        # A line of blanks is part of the value only where it is longer than the indentation.
        end = self.line_end(header_end + len(content.rstrip(" \r\n")))
        if column := self.block_column(node):
            for blanks in re.compile(rf"[\r\n] {{{column + 1},}}").finditer(self.text, end, node[1]):
                end = blanks.end()
        return end

    def entry_start(self, branch: Branch, index: int) -> int:
        """Where an entry of a block collection starts: at its dash, question mark or key."""
        if not index:
            return self.properties(branch)[1]
        return self.skip_filler(self.entry_stop(branch, index - 1))

    def entry_stop(self, branch: Branch, index: int) -> int:
        if branch.keys is None:
            return self.stop(branch.items[index])
        has_value = self.after_colon(branch, index) is not None
        return self.stop(branch.items[2 * index + has_value])

    def after_colon(self, branch: Branch, index: int) -> int | None:
        """None for an entry that has no colon, such as those in `{a}` and `? a`."""
        position = self.skip_filler(self.stop(branch.items[2 * index]))
        return position + 1 if self.text.startswith(":", position) else None

    def after_indicator(self, branch: Branch, index: int) -> int | None:
        """Right after the colon or dash of an entry."""
        return self.entry_start(branch, index) + 1 if branch.keys is None else self.after_colon(branch, index)

    def after_entry(self, branch: Branch, index: int, column: int) -> int:
        """The first line after a block entry and the comments that are indented under it."""
        position = self.next_line(self.entry_stop(branch, index))
        while (comment := _COMMENT_LINE.match(self.text, position)) and len(comment[1]) > column:
            position = self.next_line(position)
        return position

    def above_comments(self, position: int) -> int:
        """The start of the run of comment lines that stands right above an entry, at its column."""
        column, start = self.column(position), self.line_start(position)
        while start > self.start:
            comment = _COMMENT_LINE.match(self.text, self.line_start(start - 1))
            if not comment or len(comment[1]) != column:
                break
            start = comment.start()
        return start

    def layout(self, root: Node, *, cautious: bool) -> Layout:
        """The indentation that a document uses, going by the first example of each kind."""
        found: dict[str, int] = {}
        for parent, child in _nested_blocks(root):
            distance = self.column(self.entry_start(child, 0)) - self.column(self.entry_start(parent, 0))
            kind = "dash_width" if parent.keys is None else "dash_offset" if child.keys is None else "step"
            found.setdefault(kind, distance)
            if len(found) == 3:
                break
        step = found.get("step", 2)
        dash_offset = found.get("dash_offset", 0 if step == 2 else step)
        return Layout(step, dash_offset, max(found.get("dash_width", 2), 2), cautious)


def _nested_blocks(node: Node) -> Iterator[tuple[Branch, Branch]]:
    if isinstance(node, Branch) and not node.flow:
        for child in node.items:
            if isinstance(child, Branch) and not child.flow:
                yield node, child
                yield from _nested_blocks(child)
