"""Merge what the data does not show, such as a tag, the quotes around a `$`, or the first use of a repeated key."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from functions.errors import ParseError
from functions.formats.written import Written
from functions.model.config import Config
from functions.model.resource import Resource
from functions.mutations.keyed import counterparts
from functions.mutations.pairing import pair_configs
from functions.mutations.rewrites import says_more
from functions.text.lines import BOM, bare_lines, line_ending
from functions.values import Place, Value, same


class _Field(NamedTuple):
    path: str
    place: Place  # in the document
    value: Value
    written: Written


class HeldBack(NamedTuple):
    """Upstream writes a field otherwise than the merged text does. The three versions are source text."""

    resource: Resource
    path: str
    base: str | None
    theirs: str
    ours: str
    is_repeated: bool


def merge_rewrites(base: Config, theirs: Config, ours: Config, merged: Config) -> tuple[Config, list[HeldBack]]:
    """Give each field that the clone left alone upstream's way of writing it, and name those that still differ."""
    if not any(says_more(config.document) for config in (base, theirs, merged)):
        return merged, []
    missed = [*_missed(base, theirs, ours, merged)]
    texts = {place: held.theirs for place, held, is_free in missed if is_free}
    if texts and (result := respelled(merged, texts)) and same(result.document.roots, merged.document.roots):
        merged = result
        missed = [*_missed(base, theirs, ours, merged)]
    return merged, [held for _, held, _ in missed]


def respelled(config: Config, texts: Mapping[Place, str]) -> Config | None:
    """With this source text at each place whose own text can be found. None if it does not read back so."""
    body, written = config.text.removeprefix(BOM), config.document.written
    edits = {
        place: found for place in texts if place in written and (found := _edits(body, written[place], texts[place]))
    }
    pieces, position = [config.text.removesuffix(body)], 0
    for start, end, text in sorted(edit for found in edits.values() for edit in found):
        pieces += [body[position:start], text]
        position = end
    with suppress(ParseError):
        result = Config.parse(config.toolchain, "".join([*pieces, body[position:]]))
        now = result.document.written
        if edits and all(place in now and bare_lines(now[place].text) == bare_lines(texts[place]) for place in edits):
            return result
    return None


def _edits(body: str, old: Written, text: str) -> list[tuple[int, int, str]]:
    """Each use of a repeated key takes one line of the text, and the last takes the rest."""
    uses, lines, edits = old.uses or (old,), bare_lines(text), []
    for index, use in enumerate(uses):
        if use.start is None or not body.startswith(use.text, use.start):
            return []
        end = use.start + len(use.text)
        if part := lines[index : None if use is uses[-1] else index + 1]:
            gap = "" if use.text else " "  # an empty YAML value touches its colon
            edits.append((use.start, end, gap + line_ending(body).join(part)))
        else:
            edits.append((use.start, body.find("\n", end) + 1 or len(body), ""))
    return edits


def _missed(base: Config, theirs: Config, ours: Config, merged: Config) -> Iterator[tuple[Place, HeldBack, bool]]:
    """Upstream's changes of writing that the merged text lacks, each with whether the clone left the field alone."""
    origins, locals_ = pair_configs(base, theirs), pair_configs(ours, merged)
    for now, position in pair_configs(theirs, merged).items():
        resource, upstream = merged.resources[now], theirs.resources[position]
        differing = [(new, result) for new, result in _fields(upstream, resource) if _written_apart(new, result)]
        if not differing:
            continue
        earlier = _by_later_place(base.resources[origins[position]], upstream) if position in origins else {}
        local = _by_later_place(ours.resources[locals_[now]], resource) if now in locals_ else {}
        for new, result in differing:
            old, own = earlier.get(new.place), local.get(result.place)
            if old and same(old.value, new.value) and new.written.uses and new.written.marks == result.written.marks:
                continue  # upstream's earlier uses have arrived, and the last is the clone's own
            is_free = same(new.value, result.value) and (own is None or (old is not None and _alike(old, own)))
            if old is None or _written_apart(old, new) or (is_free and not _alike(old, new)):
                texts = old and old.written.text, new.written.text, result.written.text
                yield result.place, HeldBack(resource, result.path, *texts, bool(result.written.uses)), is_free


def _fields(old: Resource, new: Resource) -> Iterator[tuple[_Field, _Field]]:
    def field(resource: Resource, path: str, inner: Place, value: Value) -> _Field:
        place = (*resource.place, *inner)
        return _Field(path, place, value, resource.document.written.get(place, Written("")))

    for here in counterparts(old.data, new.data, equal_too=True):
        if here.old_place and here.new_place:
            yield field(old, here.path, here.old_place, here.old), field(new, here.path, here.new_place, here.new)


def _by_later_place(old: Resource, new: Resource) -> dict[Place, _Field]:
    return {later.place: earlier for earlier, later in _fields(old, new)}


def _written_apart(a: _Field, b: _Field) -> bool:
    """Line endings do not count, since the merged text keeps the clone's."""
    differs = a.written.marks != b.written.marks or (
        a.written.spelling != b.written.spelling and same(a.value, b.value)
    )
    return (differs or bool(a.written.uses)) and a.written.text.splitlines() != b.written.text.splitlines()


def _alike(a: _Field, b: _Field) -> bool:
    return same(a.value, b.value) and not _written_apart(a, b)
