"""Split a text into lines, and keep its line endings and byte order mark through an edit."""

import re
from collections import Counter

from functions.text.diff import line_opcodes

BOM = "\ufeff"
_LINE_BREAK = re.compile(r"(\r\n|\r|\n)")


def line_ending(text: str) -> str:
    found = _LINE_BREAK.search(text)
    return found[0] if found else "\n"


def bare_lines(text: str) -> list[str]:
    """The lines as an editor shows them: without their endings, whichever kind, and without a byte order mark."""
    return _LINE_BREAK.split(text.removeprefix(BOM))[::2]


def restore_layout(edited: str, original: str) -> str:
    """Give text from a browser, which rewrites line endings, the original's endings and byte order mark."""
    old = _LINE_BREAK.split(original.removeprefix(BOM))
    new = _LINE_BREAK.split(edited.removeprefix(BOM))
    endings = Counter(old[1::2])
    usual = endings.most_common(1)[0][0] if endings else "\n"
    new[1::2] = [usual] * (len(new) // 2)
    if len(endings) > 1:
        for op in line_opcodes(old[:-1:2], new[:-1:2]):
            if op.tag == "equal":  # an unchanged line keeps its own ending
                new[2 * op.j1 + 1 : 2 * op.j2 : 2] = old[2 * op.i1 + 1 : 2 * op.i2 : 2]
    return (BOM if original.startswith(BOM) else "") + "".join(new)
