"""Pieces of text that a unit's projection must hold if an expression is to match it.

A database can look for them, and so spare most units from being read. They never rule out a unit that matches.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from functions.languages.where.operands import ATTRIBUTE, IDENTITY_FIELDS, split_path
from functions.languages.where.syntax import IS_NULL, AllOf, Expression, Not, Term
from functions.model.projection import as_projected
from functions.toolchains.kubernetes.image_names import image_words
from functions.toolchains.kubernetes.images import IMAGE_GROUPS
from functions.toolchains.kubernetes.quantity import is_quantity
from functions.values import as_text

MOST_CLUES = 3
MOST_PIECES = 12

_PLAIN_PATTERN = re.compile(r"\^?([\w /:@=-]+)\$?")
_PLAIN_RUN = re.compile(r"[A-Za-z0-9 /:@=.-]+")
# The only letters outside ASCII that RE2 takes for an ASCII one in another case.
_LOOK_ALIKES = {"k": "\N{KELVIN SIGN}", "s": "\N{LATIN SMALL LETTER LONG S}"}


@dataclass(frozen=True)
class AnyCase:
    """A piece whose letters may be there in either case. It is ASCII, and nothing in it is special to LIKE."""

    text: str


Clue: TypeAlias = frozenset[str | AnyCase]  # at least one of these pieces is there


def clues(expression: Expression) -> list[Clue]:
    """Clues that every matching unit contains. The likeliest to rule a unit out come first."""
    if isinstance(expression, Not) or (isinstance(expression, Term) and expression.operator == IS_NULL):
        return []  # These hold for what a unit lacks.
    if isinstance(expression, Term):
        found: list[Clue] = [*_value_clues(expression), frozenset(_key_pieces(expression))]
    elif isinstance(expression, AllOf):
        by_part = [*map(clues, expression.parts)]
        found = [each[rank] for rank in range(MOST_CLUES) for each in by_part if rank < len(each)]
    else:
        by_part = [*map(clues, expression.parts)]
        found = [frozenset(piece for each in by_part for piece in each[0])] if all(by_part) else []
    return [clue for clue in dict.fromkeys(found) if 0 < len(clue) <= MOST_PIECES and all(clue)][:MOST_CLUES]


def _value_clues(term: Term) -> list[Clue]:
    pieces = _value_pieces(term)
    if term.path.removeprefix(ATTRIBUTE) not in IMAGE_GROUPS and not term.path.endswith(("#uri", "#reference")):
        return [frozenset(pieces)]
    # An image may be spread over several fields, so only its words are sure to be there.
    words: list[Sequence[str | AnyCase]] = [
        [*map(AnyCase, image_words(piece.text))] if isinstance(piece, AnyCase) else image_words(piece)
        for piece in pieces
    ]
    return [frozenset(each[rank % len(each)] for each in words) for rank in range(MOST_CLUES) if all(words)]


def _value_pieces(term: Term) -> list[str | AnyCase]:
    texts = [*map(as_text, term.literals)]
    if term.operator == "ILIKE":
        piece = max(_PLAIN_RUN.findall(texts[0]), key=len, default="").lower()
        others = [as_projected(other) for letter, other in _LOOK_ALIKES.items() if letter in piece]
        return [AnyCase(piece), *others] if piece else []
    if term.operator == "LIKE":
        texts = [max(re.split("[%_]", texts[0]), key=len)]
    elif term.operator == "~" and (plain := _PLAIN_PATTERN.fullmatch(texts[0])):
        texts = [plain[1]]
    elif term.operator == "IN":
        # A list or a map is compared as JSON with sorted keys, which is not how a projection spells it.
        texts = [] if any(text.startswith(("[", "{")) for text in texts) else texts
    elif term.operator != "=" or not isinstance(term.literal, str) or is_quantity(term.literal):
        # Numbers, booleans and quantities have several spellings.
        texts = []
    return [*map(as_projected, texts)]


def _key_pieces(term: Term) -> list[str]:
    if term.path in IDENTITY_FIELDS or term.path.startswith(ATTRIBUTE):
        return []
    nodes, inside = split_path(term)
    needed = nodes.segments if term.operator == "!=" else nodes.segments + inside.segments
    keys = [segment.name for segment in needed if segment.kind == "key" and segment.index is None]
    return [f'"{as_projected(key)}":' for key in keys[-1:]]
