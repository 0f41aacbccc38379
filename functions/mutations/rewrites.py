"""Changes to a text that its data does not show, and the proof that there are none."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from functions.formats.document import Document
from functions.formats.written import Written
from functions.model.config import Config
from functions.model.resource import Resource
from functions.mutations.keyed import Counterparts, FieldChange, counterparts, field_changes
from functions.mutations.pairing import pair_configs
from functions.text.lines import BOM
from functions.values import canonical, same

_PLAIN = Written("")

# A byte order mark, and a first line that looks like a comment but tells a program what the file is.
_HEADER = re.compile(rf"{BOM}?(?:(?:#!|#%|#cloud-|## ?template:)[^\r\n]*)?")


@dataclass(frozen=True, slots=True)
class Rewrite(FieldChange):
    """A field that is written in a way that some reader takes differently. `old` and `new` are source text."""

    as_written = True


@dataclass(frozen=True)
class Comparison:
    changes: list[FieldChange]
    unlisted: bool  # something else that a reader may see has changed too, such as an order or a directive


def compare(old: Config | None, new: Config) -> Comparison:
    """With no changes and nothing unlisted, it is proved that only layout and comments differ."""
    changes = field_changes(old, new)
    if old is None:
        return Comparison(changes, False)
    pairs = pair_configs(old, new)
    origins = [pairs[now] for now in sorted(pairs)]
    unlisted = _reordered(old.document, new.document) or old.text.startswith(BOM) != new.text.startswith(BOM)
    unlisted |= new.document.roots_are_ordered and origins != sorted(origins)
    for now, was in sorted(pairs.items()):
        for here, before, after in rewritten(old.resources[was], new.resources[now]):
            if here.path:
                changes.append(Rewrite(new.resources[now], here.path, before.text, after.text))
            else:
                unlisted = True
    return Comparison(changes, unlisted or not (changes or only_layout_differs(old.document, new.document)))


def rewritten(old: Resource, new: Resource) -> Iterator[tuple[Counterparts, Written, Written]]:
    """The places of both versions that differ in what the tree drops."""
    if not (old.unit_fact(says_more) or new.unit_fact(says_more)):
        return
    earlier, later = old.document.written, new.document.written
    for here in counterparts(old.data, new.data, equal_too=True):
        if here.old_place is not None and here.new_place is not None:
            before = earlier.get((*old.place, *here.old_place), _PLAIN)
            after = later.get((*new.place, *here.new_place), _PLAIN)
            if before.marks != after.marks or (before.spelling != after.spelling and same(here.old, here.new)):
                yield here, before, after


def only_layout_differs(old: Document, new: Document) -> bool:
    return _meaning(old) == _meaning(new)


def says_more(document: Document) -> bool:
    return any(written.marks or written.spelling for written in document.written.values())


def _meaning(document: Document) -> Hashable:
    """All that a reader can see of a text."""
    beyond: defaultdict[str | int, list[str]] = defaultdict(list)
    for place, (_, marks, spelling, *_) in document.written.items():
        if marks or spelling:
            beyond[place[0]].append(repr((place[1:], marks, spelling)))
    roots = [(canonical(root), *sorted(beyond[index])) for index, root in enumerate(document.roots)]
    ordered = roots if document.roots_are_ordered else sorted(roots)
    header = _HEADER.match(document.text)
    return tuple(ordered), tuple(document.ordered_parts()), header and header[0]


def _reordered(old: Document, new: Document) -> bool:
    """Whether parts that both texts have once stand in another order."""
    before, after = ([part for part, n in Counter(d.ordered_parts()).items() if n == 1] for d in (old, new))
    shared = {*before} & {*after}
    return [part for part in before if part in shared] != [part for part in after if part in shared]
