"""Keep the escapes and wrapped lines of a quoted string where an edit does not touch them."""

import re
from collections import defaultdict
from collections.abc import Callable

from functions.alignment import matching_pairs

_PIECE = re.compile(r"\\[ \t]*\r?\n[ \t\r\n]*|\\u.{4}|\\U.{8}|\\.|\r\n|[A-Za-z0-9]+|.", re.DOTALL)


def respelled(old: str, new: str, unescape: Callable[[str], str]) -> str:
    """`new` with the spelling of `old` wherever they agree, if they mostly do. Both come without their quotes.

    A piece can mean something else in its new company, so the caller must read the result back.
    """
    was: list[str] = []
    wraps: defaultdict[int, str] = defaultdict(str)  # what stands for nothing, by the piece that follows it
    for piece in _PIECE.findall(old):
        if unescape(piece):
            was.append(piece)
        else:
            wraps[len(was)] += piece
    now: list[str] = _PIECE.findall(new)
    pairs = matching_pairs([*map(unescape, was)], [*map(unescape, now)])
    if 2 * len(pairs) < len(was):
        return new
    opening, closing = wraps.pop(0, ""), wraps.pop(len(was), "")
    for source, target in pairs:
        now[target] = wraps.pop(source, "") + was[source] + wraps.pop(source + 1, "")
    return opening + "".join(now) + closing
