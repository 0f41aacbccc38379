"""Split a text into lines, and keep its line endings and byte order mark through an edit."""

import operator
import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from functions.text.alignment import common_start
from functions.text.diff import line_opcodes

BOM = "\ufeff"
_NEARBY = 8  # how far an edited line is looked for among lines that were added or removed with it
_LINE_BREAK = re.compile(r"(\r\n|\r|\n)")


def line_ending(text: str) -> str:
    found = _LINE_BREAK.search(text)
    return found[0] if found else "\n"


def bare_lines(text: str) -> list[str]:
    """The lines as an editor shows them: without their endings, whichever kind, and without a byte order mark."""
    return _LINE_BREAK.split(text.removeprefix(BOM))[::2]


def changed_line(old: str, new: str) -> tuple[str, str] | None:
    """The one line in which two texts differ, as it was and as it is; "" where it is missing. None if more differ."""
    start = old.rfind("\n", 0, common_start(old, new)) + 1
    ends = [found.end() if (found := _LINE_BREAK.search(text, start)) else len(text) for text in (old, new)]
    for old_end, new_end in (ends, (start, ends[1]), (ends[0], start)):
        if len(old) - old_end == len(new) - new_end and old.endswith(new[new_end:]):
            return old[start:old_end], new[start:new_end]
    return None


def restore_layout(edited: str, original: str) -> str:
    """Give text from a browser, which rewrites line endings, the original's endings and byte order mark."""
    old = _LINE_BREAK.split(original.removeprefix(BOM))
    new = _LINE_BREAK.split(edited.removeprefix(BOM))
    endings = Counter(old[1::2])
    usual = endings.most_common(1)[0][0] if endings else "\n"
    new[1::2] = [usual] * (len(new) // 2)
    if len(endings) > 1:
        for was, now in _same_lines(old[:-1:2], new[:-1:2]):
            new[2 * now + 1] = old[2 * was + 1]
        for at in range(3, len(new), 2):
            if new[at - 2 : at + 1] == ["\r", "", "\n"]:  # together they would read as one CRLF
                new[at] = "\r"
    return (BOM if original.startswith(BOM) else "") + "".join(new)


def _same_lines(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The old and the new index of each line that stayed or was edited."""
    for op in line_opcodes(old, new):
        _, was, old_end, now, new_end = op
        while was < old_end and now < new_end:
            if spare := (new_end - now) - (old_end - was):
                skips = range(min(abs(spare), _NEARBY) + 1)
                pairs = [(was, now + skip) if spare > 0 else (was + skip, now) for skip in skips]
                was, now = max(pairs, key=lambda pair: _likeness(old[pair[0]], new[pair[1]]))
            yield was, now
            was, now = was + 1, now + 1


def _likeness(old: str, new: str) -> int:
    """How many characters the lines share at their two ends."""
    return sum(sum(takewhile(bool, map(operator.eq, old[::step], new[::step]))) for step in (1, -1))
