"""Write a changed string so that the parts that stay keep their escapes and wrapped lines.

`respell` is for formats that spell a character the same wherever it stands (JSON, Env, Properties), so that new
characters can follow the old string's habits. In TOML and HCL the spelling depends on the neighbours, as for a third
quote in a row or a quote inside `${…}`. There the format writes the whole string, and `respell_source` restores the
old spelling where the two agree.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from functions.text.alignment import matching_pairs

_WORD = re.compile(r"[A-Za-z0-9]+|.", re.DOTALL)
_PIECE = re.compile(r"\\[ \t]*\r?\n[ \t\r\n]*|\\u.{4}|\\U.{8}|\\x[0-9a-fA-F]{2}|\\.|\r\n|[A-Za-z0-9]+|.", re.DOTALL)


class Hunk(NamedTuple):
    """`old[start:end]` gives way to `text`."""

    start: int
    end: int
    text: str


def hunks(old: str, new: str) -> list[Hunk]:
    """What differs between two strings, word by word."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    offsets = [*accumulate(map(len, before), initial=0)]
    found, i, j = [], 0, 0
    for was, now in [*matching_pairs(before, after), (len(before), len(after))]:
        if was > i or now > j:
            found.append(Hunk(offsets[i], offsets[was], "".join(after[j:now])))
        i, j = was + 1, now + 1
    return found


def respell(old: str, spellings: Sequence[str], changes: Sequence[Hunk], escape: Callable[[str], str]) -> list[str]:
    """A spelling for each character of the new string, given the spelling of each character of the old one.

    A new character is spelled as the old string spelled it, or else by `escape`. Blanks are left to `escape`,
    because how they are spelled depends on where they stand.
    """
    habits = {plain: spelling for plain, spelling in zip(old, spellings, strict=True) if plain != " "}
    written: list[str] = []
    position = 0
    for start, end, text in changes:
        written += spellings[position:start]
        written += [habits.get(character) or escape(character) for character in text]
        position = end
    return [*written, *spellings[position:]]


def respell_source(old: str, new: str, unescape: Callable[[str], str]) -> str:
    """`new` with the spelling of `old` wherever they agree, if they mostly do. Both come without their quotes.

    An old escape can mean something else beside new characters, so the caller must read the result back.
    """
    was: list[str] = []
    wraps: defaultdict[int, str] = defaultdict(str)  # line continuations, by the index of the next piece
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


def unicode_escape(character: str, *, upper: bool = False) -> str:
    """`\\uXXXX`, twice for a character that UTF-16 writes as a pair."""
    digits = character.encode("utf-16-be").hex(" ", 2)
    return "\\u" + (digits.upper() if upper else digits).replace(" ", "\\u")
