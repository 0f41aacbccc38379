"""The merge of whole units, for upgrading a clone and for undoing a change."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from functions.errors import ParseError
from functions.merge.comments import merge_comments
from functions.merge.conflicts import Conflict, written_conflicts
from functions.merge.lines import merge_lines
from functions.merge.managed import Managed
from functions.merge.resources import Pin, UnitMerge
from functions.merge.rewrites import merge_rewrites
from functions.model.config import Config
from functions.toolchains.table import parse_config
from functions.values import same


@dataclass
class Merged:
    config: Config
    conflicts: list[Conflict] = field(default_factory=list)
    pins: list[list[str]] = field(default_factory=list)


def merge(
    base: Config,
    theirs: Config,
    ours: Config,
    pins: Sequence[Pin] = (),
    *,
    managed: Collection[Managed] = (),
    reverting: bool = False,
) -> Merged:
    """Bring the changes from `base` to `theirs` into `ours`. Where they clash, ours stays and a conflict says so.

    A local edit shows as a difference from the base. One that upstream then makes too no longer does, so it comes
    back as a pin: hand the pins to the next merge, whose base is this `theirs`, and it stays a local override.
    A `managed` value was written by one of the clone's own links: it stays, and is no conflict.
    When `reverting`, a map or list that `theirs` lacks is taken apart key by key, so that later additions stay.
    """
    if base.text == theirs.text:
        return Merged(ours, [], [[*pin] for pin in pins])
    if base.text == ours.text and not pins and not managed:
        return Merged(theirs)
    by_data = UnitMerge(base, theirs, ours, pins, managed, reverting=reverting)
    config = by_data.run()
    conflicts, theirs = by_data.conflicts(config), by_data.theirs
    # The data is settled. If merging the lines gives that same data, it also has upstream's spelling and order.
    # But lines would repeat a key that both sides added, which the data does not show.
    if not by_data.both_added and (text := merge_lines(base.text, theirs.text, ours.text)):
        with suppress(ParseError):
            by_lines = parse_config(ours.toolchain.name, text)
            if same(by_lines.document.roots, config.document.roots):
                config = by_lines
    config, held_back = merge_rewrites(base, theirs, ours, merge_comments(base, theirs, config))
    return Merged(config, conflicts + written_conflicts(held_back, conflicts), by_data.new_pins)
