"""Refusing a text with too many nodes after a quick count, instead of after building a million of them.

Each tally counts marks that stand for at least one node each, so it never refuses what a reader would accept. Where it
cannot tell text from syntax it stops, and leaves the rest to the reader.
"""

import re
from collections.abc import Sequence

from functions.errors import ParseError
from functions.formats.splices import scan
from functions.limits import LIMITS, too_many_nodes


class Tally:
    """`between` is whatever may stand before the next `mark`. Each mark holds, or follows, one of the `hints`."""

    def __init__(self, between: str, mark: str, hints: str) -> None:
        self._next = re.compile(rf"(?:{between})*+(?P<mark>{mark})?", re.DOTALL)
        self._hints = hints

    def offset_past(self, text: str, most: int) -> int | None:
        """The offset of mark number `most` + 1, or None if there are not that many."""
        if sum(map(text.count, self._hints)) < most:
            return None
        at = 0
        for _ in range(most + 1):
            found = scan(self._next, text, at)
            if not found.lastgroup:
                return None
            at = found.end()
        return found.start("mark")


def refuse_if_crowded(text: str, tallies: Sequence[Tally]) -> None:
    for tally in tallies:
        if (offset := tally.offset_past(text, LIMITS.nodes)) is not None:
            raise ParseError.at(too_many_nodes(), text, offset)


_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"'
_C_COMMENTS = r"//[^\r\n]*+|/\*.*?\*/"
_TOML_TEXT = rf"""#[^\n]*+|(?!"{{3}}){_QUOTED}|(?!'{{3}})'[^'\n]*+'"""
_HCL_TEXT = r'(?:#|//)[^\n]*+|/\*.*?\*/|"(?:[^"\\\n{]++|\\.|\{[^"{}\n#/<]*+\})*+"|/(?!\*)|<(?!<)'
_REST_OF_LINE = r"[^\r\n]*+"

JSON_TALLIES = (Tally(rf'[^,"/]++|{_QUOTED}|{_C_COMMENTS}', ",", ","),)
TOML_TALLIES = tuple(Tally(rf"""[^{mark}"'#]++|{_TOML_TEXT}""", mark, mark) for mark in ",=")
HCL_TALLIES = (
    Tally(rf'[^,"#/<]++|{_HCL_TEXT}', ",", ","),
    Tally(rf'[!<>=]=|[^="#/<>!]++|[!>]|{_HCL_TEXT}', "=", "="),
)
# Only a quote lets a variable go on in the next line.
ENV_TALLIES = (
    Tally(
        rf"\s++|#{_REST_OF_LINE}",
        r"""(?:[^"'\r\n]++|"[^"'\\\r\n]*+"|'[^"'\\\r\n]*+')++(?![^\r\n])""",
        "\r\n",
    ),
)
# A line that is indented, or names a section, may add no node.
INI_TALLIES = (Tally(rf"[\r\n]++|[\s;#\[]{_REST_OF_LINE}", r"[^\r\n]++", "\r\n"),)
PROPERTIES_TALLIES = (Tally(rf"[ \t\f\r\n]++|[#!]{_REST_OF_LINE}", r"[^\\](?:[^\\\r\n]++|\\\r\n|\\.)*+", "\r\n"),)
