"""Who last set each value of a revision, and by what means.

Blame walks back through history only as far as the nearest checkpoint, which holds the answer for its own revision.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from functions.errors import ParseError
from functions.formats.text import TOOLCHAIN as TEXT
from functions.model.config import Config
from functions.mutations.blame import Blamed, Writers, blame
from functions.mutations.line_blame import blame_lines
from functions.toolchains.table import parse_config
from units.common.errors import Conflict
from units.models import Actor, BlameCheckpoint, Revision, RevisionSource, Space
from units.models.blame import UNREADABLE
from units.store.queries.origins import origin_words
from units.store.queries.revisions import list_revisions

REVISIONS_AT_ONCE = 20

Credit = tuple[int, int | None]  # the number of the revision that set a value, and the Index of its invocation


@dataclass(frozen=True)
class Attribution:
    value: Blamed
    revision: Revision
    means: str  # the function, trigger or source; for a clone, upgrade or link the other unit, if the actor may see it


@dataclass
class Trace:
    """One revision's blame, which is the same for every reader, and what it was worked out from."""

    revision: Revision
    base: BlameCheckpoint | None
    values: list[Blamed] = field(default_factory=list)
    credits: list[Credit] = field(default_factory=list)  # one for each value
    layout: int = 0
    hashes: dict[int, int] = field(default_factory=dict)  # of each revision that was read, by its number
    cut_short: bool = False  # a limit was lowered since, so an earlier revision no longer parses

    def as_checkpoint(self) -> BlameCheckpoint:
        spans = [[len(list(alike)), *credit] for credit, alike in groupby(self.credits)]
        revision = self.revision
        return BlameCheckpoint(unit_id=revision.unit_id, number=revision.number, layout=self.layout, spans=spans)


def trace_values(revision: Revision) -> Trace:
    try:
        newest = parse_config(revision.unit.toolchain, revision.text)
    except ParseError as error:
        raise Conflict(f"Revision {revision.number} can no longer be read: {error}") from error
    checkpoints = BlameCheckpoint.objects.filter(unit=revision.unit_id, number__lte=revision.number)
    return _trace(revision, newest, checkpoints.exclude(layout=UNREADABLE).order_by("-number").first())


def _trace(revision: Revision, newest: Config, base: BlameCheckpoint | None) -> Trace:
    toolchain, oldest = revision.unit.toolchain, newest
    trace = Trace(revision, base, hashes={revision.number: revision.content_hash})
    follow = blame_lines if toolchain == TEXT else blame

    def earlier() -> Iterator[Config]:
        nonlocal oldest
        for number, content_hash, text in _earlier_texts(revision, base.number if base else 1):
            try:
                oldest = parse_config(toolchain, text)
            except ParseError:
                trace.cut_short = True
                return
            trace.hashes[number] = content_hash
            yield oldest

    values = trace.values = follow(newest, earlier())
    trace.layout = _layout(toolchain, values)
    numbers = [revision.number - value.age for value in values]
    known = {}
    if base and base.number in numbers:
        then = values if oldest is newest else follow(oldest, ())
        if _layout(toolchain, then) != base.layout:
            return _trace(revision, newest, None)
        stored = ((number, index) for count, number, index in base.spans for _ in range(count))
        known = dict(zip((value.spot_then for value in then), stored, strict=True))
    walked = revision.unit.revisions.filter(number__in={n for n in set(numbers) if not base or n > base.number})
    writers = {number: Writers(mutations) for number, mutations in walked.values_list("number", "mutations")}
    trace.credits = [
        (number, writers[number].of(value)) if number in writers else known[value.spot_then]
        for number, value in zip(numbers, values, strict=True)
    ]
    return trace


def _earlier_texts(revision: Revision, first: int) -> Iterator[tuple[int, int, str]]:
    """Newest first. Each query takes only a few, because blame often ends long before the first revision."""
    rows = revision.unit.revisions.filter(number__gte=first).order_by("-number")
    for end in range(revision.number, first, -REVISIONS_AT_ONCE):
        yield from rows.filter(number__lt=end).values_list("number", "content_hash", "text")[:REVISIONS_AT_ONCE]


def _layout(toolchain: str, values: Sequence[Blamed]) -> int:
    """A checksum that changes if the same text is read as other values."""
    return zlib.crc32(ascii((toolchain, [value.place for value in values])).encode())


def attributions(*, actor: Actor, trace: Trace) -> list[Attribution]:
    """One for each value, in the order of the text."""
    history = list_revisions(actor=actor, unit=trace.revision.unit)
    writers = {writer.number: writer for writer in history.filter(number__in={number for number, _ in trace.credits})}
    readable = {str(pk) for pk in Space.objects.undeleted().open_to(actor).values_list("pk", flat=True)}
    means = {(number, index): _means(writers[number], index, readable) for number, index in set(trace.credits)}
    return [
        Attribution(value, writers[credit[0]], means[credit])
        for value, credit in zip(trace.values, trace.credits, strict=True)
    ]


def _means(writer: Revision, index: int | None, readable_spaces: set[str]) -> str:
    details = writer.details
    if writer.source in (RevisionSource.FUNCTION, RevisionSource.TRIGGER):
        names: list[str] = details.get("Functions") or details.get("Triggers") or []
        return names[index] if index is not None and index < len(names) else ", ".join(names)
    if writer.origin is not None:
        return f"{details['SourceSlug']} at {origin_words(writer.origin)}"
    if "Links" in details:
        details = details["Links"][index or 0]
    if details.get("OriginSpaceID") in readable_spaces:
        return str(details.get("Upstream") or details.get("Link") or "")
    return ""
