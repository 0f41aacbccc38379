"""Searching the plain text of heads, comments included. RE2 does it, so that every database gives the same answer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from more_itertools import constrained_batches

from functions.languages.where.operators import is_negated, pattern
from functions.languages.where.syntax import parse_where, terms_of
from functions.text.lines import BOM
from units.models import Unit
from units.models.packed import Unreadable
from units.models.sql import AmongIds
from units.store.queries.projections import CHUNK_BYTES, CHUNK_UNITS, KEY

TEXT = "Text"
MOST_SHOWN = 80  # characters of a match, and of its line on either side

_unsearched: ContextVar[list[str] | None] = ContextVar("unsearched", default=None)


class MatchedLine(NamedTuple):
    number: int
    before: str
    match: str
    after: str


@contextmanager
def leaving_out_damaged(names: list[str]) -> Iterator[None]:
    """For a list that shows these `names`. Elsewhere a damaged head raises, so that no action misses a unit unsaid."""
    token = _unsearched.set(names)
    try:
        yield
    finally:
        _unsearched.reset(token)


def heads_passing(units: QuerySet[Unit], test: Callable[[str], bool], negated: bool) -> AmongIds:
    """A head that is left out gets the answer which the caller's negation, if any, turns into no match."""
    return AmongIds("pk", (key for key, text in _head_texts(units) if (negated if text is None else test(text))))


def matched_lines(units: QuerySet[Unit], where: str, count: int) -> dict[UUID, list[MatchedLine]]:
    """Each unit's first lines that hold a text which the expression asks for, rather than rules out."""
    terms = terms_of(parse_where(where))
    patterns = [pattern(term) for term, negated in terms if term.path == TEXT and negated == is_negated(term)]
    if not patterns:
        return {}
    return {UUID(key): _first_lines(text, patterns, count) for key, text in _head_texts(units) if text is not None}


def _head_texts(units: QuerySet[Unit]) -> Iterator[tuple[str, str | None]]:
    """Each unit's KEY and text, fetched as many at a time as fit in a chunk."""
    sizes = units.order_by().prefetch_related(None).values_list(KEY, "head_revision__size").iterator(CHUNK_UNITS)
    for batch in constrained_batches(sizes, CHUNK_BYTES, CHUNK_UNITS, get_len=itemgetter(1), strict=False):
        heads = Unit.objects.filter(AmongIds("pk", (key for key, _ in batch))).order_by()
        for key, text in heads.values_list(KEY, "head_revision__text"):
            if isinstance(text, Unreadable) and (names := _unsearched.get()) is not None:
                names[:] = sorted({*names, Unit.objects.get(pk=key).full_name})
                yield key, None
            else:
                yield key, text.removeprefix(BOM)


def _first_lines(text: str, patterns: Sequence[Any], count: int) -> list[MatchedLine]:
    lines = {line.number: line for each in reversed(patterns) for line in islice(_lines(text, each), count)}
    return sorted(lines.values())[:count]


def _lines(text: str, wanted: Any) -> Iterator[MatchedLine]:
    """The first match in each line. One that spans lines is shown by its first."""
    flat = text.replace("\r\n", " \n").replace("\r", "\n")  # one kind of line ending, at the same offsets
    position = 0
    while position < len(text) and (found := wanted.search(text, position)):
        start = found.start()
        first, last = flat.rfind("\n", 0, start) + 1, flat.find("\n", start)
        last = len(text) if last < 0 else last
        end = min(found.end(), last, start + MOST_SHOWN)
        before, after = flat[first:start].lstrip(), flat[end:last].rstrip()
        yield MatchedLine(
            flat.count("\n", 0, start) + 1,
            before if len(before) <= MOST_SHOWN else f"…{before[-MOST_SHOWN:]}",
            flat[start:end],
            after if len(after) <= MOST_SHOWN else f"{after[:MOST_SHOWN]}…",
        )
        position = last + 1
