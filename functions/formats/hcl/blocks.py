"""Parse HCL's structure: bodies of attributes and blocks."""

import re
from dataclasses import dataclass, field

from functions.formats.hcl.expressions import LINE_END, NAME, SPACE, Expressions, Pair
from functions.formats.hcl.identity import IDENTITY, identity_of
from functions.formats.splices import Span
from functions.values import Value


@dataclass(slots=True, eq=False)
class Block:
    """A block, or with no keyword the file."""

    keyword: str
    start: int
    labels: list[str] = field(default_factory=list)
    label_spans: list[Span] = field(default_factory=list)
    opening: int = 0  # after its brace
    end: int = 0
    stop: int = 0  # where the break of its last line is
    one_line: bool = False
    statements: list["Pair | Block"] = field(default_factory=list)
    attributes: dict[str, Pair] = field(default_factory=dict)
    blocks: dict[str, list["Block"]] = field(default_factory=dict)
    value: dict[str, Value] = field(default_factory=dict)


class Parser(Expressions):
    def file(self) -> Block:
        if lone := re.search(r"\r(?!\n)", self.text):
            raise self.fail("HCL's lines end in LF or CRLF, not in CR alone", lone.start())
        file = Block("", 0)
        while self.skip():
            self._end_line(self._statement(file))
        return file

    def _end_line(self, statement: Pair | Block) -> None:
        self.take(LINE_END, "a new line after each attribute and block", SPACE)
        statement.stop = self.at

    def _statement(self, parent: Block) -> Pair | Block:
        start = self.at
        name = self.take(NAME, "an attribute or a block")
        is_attribute = self.accept("=", SPACE)
        if name == IDENTITY and (parent.keyword or is_attribute):
            raise self.fail(f"the name {IDENTITY} is reserved for a block's identity", start)
        if (is_attribute or parent.keyword) and name in parent.value and (is_attribute or name in parent.attributes):
            raise self.fail(f"{name[:100]} is defined twice; remove one", start)
        statement: Pair | Block
        if is_attribute:
            statement = parent.attributes[name] = Pair(name, start, start + len(name), self.expression(SPACE))
            parent.value[name] = statement.node.value
        elif parent.one_line:
            raise self.fail("a block on one line can only hold one attribute", start)
        else:
            statement = self._block(Block(name, start), top=not parent.keyword)
            if parent.keyword:
                parent.blocks.setdefault(name, []).append(statement)
                parent.value.setdefault(name, []).append(statement.value)
        parent.statements.append(statement)
        return statement

    def _block(self, block: Block, *, top: bool) -> Block:
        self.descend(2)  # a list and a map
        while not self.accept("{", SPACE):
            start = self.at
            self.descend(0)
            quoted = self.text.startswith('"', start)
            block.labels.append(self.quoted().value if quoted else self.take(NAME, "'=', a label or '{'", SPACE))
            block.label_spans.append((start, self.at))
        block.opening = self.at
        if identity := identity_of(block.keyword, block.labels, top=top):
            block.value[IDENTITY] = identity
        self.skip(SPACE)
        block.one_line = not LINE_END.match(self.text, self.at)
        if block.one_line:
            if self.skip(SPACE) != "}":
                self._statement(block)
            if not self.accept("}", SPACE):
                raise self.expected("'}', since a block on one line can only hold one attribute")
        else:
            while not self.accept("}"):
                if self.at == len(self.text):
                    raise self.fail("this block is never closed", block.start)
                self._end_line(self._statement(block))
        block.end = self.at
        self.depth -= 2
        return block
