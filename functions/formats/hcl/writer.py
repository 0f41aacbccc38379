"""Write new attributes and blocks in the style that the file already uses."""

from collections.abc import Iterator
from functools import cached_property

from functions.errors import EngineError
from functions.formats.hcl.blocks import Block
from functions.formats.hcl.expressions import NAME
from functions.formats.hcl.identity import IDENTITY, header_of
from functions.formats.hcl.values import quoted, write_value
from functions.formats.statements import VERBATIM_BREAK, Paragraph, Statements, joined
from functions.values import Value, canonical

# Where OpenTofu takes a list of objects, and never a block. The empty keyword is the file's.
_ONLY_ATTRIBUTES = {"", "locals", "module"}
_ATTRIBUTES = {("variable", "default"), ("output", "value")}


class Writer:
    """The texts that it returns are not indented; the caller indents them."""

    def __init__(self, out: Statements, file: Block) -> None:
        self.out, self.file = out, file

    @cached_property
    def step(self) -> str:
        filled = (block for block in _blocks(self.file) if block.statements and not block.one_line)
        return next((self.out.margin(block.statements[0].start) for block in filled), "") or "  "

    def members(self, keyword: str, data: dict[str, Value]) -> list[Paragraph]:
        """The attributes and nested blocks that spell `data` inside a block with this keyword."""
        paragraphs: list[Paragraph] = []
        for key, value in data.items():
            if key == IDENTITY:
                continue
            if not NAME.fullmatch(key):
                raise EngineError(f"{key[:100]!r} cannot name an HCL attribute; use letters, digits, _ and -")
            if self._are_blocks(keyword, key, value):
                paragraphs += [self.block(item, key) for item in value]
            else:
                follows_block = bool(paragraphs) and paragraphs[-1].block
                paragraphs.append(Paragraph(f"{key} = {write_value(value, self.step)}\n", follows_block))
        return paragraphs

    def block(self, data: Value, nested_keyword: str = "") -> Paragraph:
        keyword, labels = header_of(data, nested_keyword)
        if not nested_keyword and (twin := self._twins.get(_content(keyword, data))):
            body = self.out.text[twin.opening - 1 : twin.stop].replace("\r\n", "\n").replace("\n", VERBATIM_BREAK)
        elif members := self.members(keyword, data):
            body = f"{{\n{indented(joined(members), self.step)}}}"
        else:
            body = "{}"
        return Paragraph(f"{header(keyword, labels)} {body}\n", spaced=True, block=True)

    def _are_blocks(self, keyword: str, key: str, value: Value) -> bool:
        """A list of maps can be blocks or an attribute. The file's own use of the name decides, if it has one."""
        if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
            return False
        if keyword and any(IDENTITY in item for item in value):
            return True
        usual = keyword not in _ONLY_ATTRIBUTES and (keyword, key) not in _ATTRIBUTES
        return self._habits.get((keyword, key), usual) and all(NAME.fullmatch(name) for item in value for name in item)

    @cached_property
    def _habits(self) -> dict[tuple[str, str], bool]:
        return {
            (block.keyword, key): key in block.blocks
            for block in _blocks(self.file)
            for key, value in block.value.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        }

    @cached_property
    def _twins(self) -> dict[str, Block]:
        """The file's top-level blocks by their content, so that a copy can reuse the text with its comments."""
        blocks = [statement for statement in self.file.statements if isinstance(statement, Block)]
        # A block that is being replaced is the likeliest original of its replacements.
        blocks.sort(key=lambda block: self.out.is_removed(self.out.lines(block.start, block.stop)))
        return {_content(block.keyword, block.value): block for block in blocks}


def header(keyword: str, labels: list[str]) -> str:
    return " ".join([keyword, *map(quoted, labels)])


def indented(text: str, margin: str) -> str:
    return "\n".join(line and margin + line for line in text.split("\n"))


def _content(keyword: str, data: dict[str, Value]) -> str:
    return canonical({**data, IDENTITY: keyword})


def _blocks(parent: Block) -> Iterator[Block]:
    for statement in parent.statements:
        if isinstance(statement, Block):
            yield statement
            yield from _blocks(statement)
