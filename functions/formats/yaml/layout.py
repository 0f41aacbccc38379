"""Lay out new values in a file's own indentation."""

import re
from dataclasses import dataclass

from functions.formats.yaml.scalars import can_be_block, write_scalar
from functions.values import SourcedMap, Value

_FOLDED_BREAK = re.compile(r"^([^ \t\n].*)\n(?=\n*[^ \t\n])", re.MULTILINE)
_LINE_WITH_TEXT = re.compile(r"^(?=.)", re.MULTILINE)


def indented(lines: str, column: int) -> str:
    return _LINE_WITH_TEXT.sub(" " * column, lines)


def write_flow(value: Value, quote: str = "") -> str:
    """A value on one line, between brackets if it is a map or a list."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{write_flow(key, quote)}: {write_flow(item, quote)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(write_flow(item, quote) for item in value) + "]"
    return write_scalar(value, quote, flow=True)


def write_spread(value: Value, margin: str, step: str) -> str:
    """A value as indented JSON, for a line that starts with `margin`."""
    if not value or not isinstance(value, dict | list):
        return write_flow(value, '"')
    labels = [write_flow(key, '"') + ": " for key in value] if isinstance(value, dict) else [""] * len(value)
    items, opening, closing = (value.values(), "{", "}") if isinstance(value, dict) else (value, "[", "]")
    inner = margin + step
    lines = [inner + label + write_spread(item, inner, step) for label, item in zip(labels, items, strict=True)]
    return f"{opening}\n" + ",\n".join(lines) + f"\n{margin}{closing}"


def write_block_scalar(text: str, parent_column: int, column: int, style: str = "|") -> tuple[str, str]:
    """The header and the lines of a block scalar."""
    header = style + (str(column - parent_column) if text.lstrip("\n")[0] in " \t" else "")
    header += "+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-"
    if style == ">":
        text = _FOLDED_BREAK.sub("\\1\n\n", text)
    return header, indented(text.removesuffix("\n") + "\n", column)


@dataclass(frozen=True)
class Layout:
    """Each method gives whole lines that end in a line break."""

    step: int = 2  # from a key to the keys of its map
    dash_offset: int = 0  # from a key to the dashes of its list
    dash_width: int = 2  # from a dash to its item
    cautious: bool = False  # write only forms that no neighbouring line can disturb

    def block(self, value: Value, column: int) -> str:
        """A map or a list that is not empty."""
        if isinstance(value, SourcedMap) and not self.cautious:
            return indented(value.source, column)
        margin = " " * column
        if isinstance(value, dict):
            entries = [(f"{write_scalar(key)}:", *self.parts(item, column)) for key, item in value.items()]
        else:
            entries = [("-", *self.parts(item, column, after_dash=True)) for item in value]
        return "".join(f"{margin}{label}{head and ' '}{head}\n{lines}" for label, head, lines in entries)

    def parts(self, value: Value, column: int, *, after_dash: bool = False, compact: bool = True) -> tuple[str, str]:
        """What follows a key or a dash at this column: the text on its own line, and the lines below."""
        if isinstance(value, str) and "\n" in value and can_be_block(value) and not self.cautious:
            return write_block_scalar(value, column, column + min(self.step, 9))
        if not isinstance(value, dict | list):
            return write_scalar(value), ""
        if not value:
            return write_flow(value), ""
        if not after_dash:
            return "", self.block(value, column + (self.step if isinstance(value, dict) else self.dash_offset))
        lines = self.block(value, column + self.dash_width)
        if not compact:
            return "", lines
        first, _, rest = lines.partition("\n")
        return first[column + 2 :], rest
