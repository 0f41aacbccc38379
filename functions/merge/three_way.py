"""The merge of whole units, for upgrading a clone and for undoing a change."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from functions.errors import EngineError, ParseError
from functions.merge.comments import merge_comments
from functions.merge.conflicts import Conflict, recorded, with_written
from functions.merge.lines import merge_lines
from functions.merge.managed import Managed
from functions.merge.order import in_upstream_order, lost_order
from functions.merge.resources import Pin, UnitMerge
from functions.merge.rewrites import merge_rewrites
from functions.model.config import Config
from functions.toolchains.table import parse_config
from functions.values import Value, same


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
    try:
        config = _text(by_data, base, ours)
    except EngineError:  # an edit cannot single out one use of a repeated key, so changes to those are held back
        by_data = UnitMerge(base, theirs, ours, pins, managed, reverting=reverting, sparing_repeats=True)
        config = _text(by_data, base, ours)
    conflicts, theirs = by_data.conflicts(config), by_data.theirs
    config, held_back = merge_rewrites(base, theirs, ours, merge_comments(base, theirs, config))
    conflicts = with_written(conflicts, held_back)
    if clash := lost_order(base, theirs, ours, config):
        conflicts.append({**recorded(clash, config.resources[0], None), "AsWritten": True})
    return Merged(config, conflicts, by_data.new_pins)


def _text(by_data: UnitMerge, base: Config, ours: Config) -> Config:
    """Settle the data. If merging the lines gives that same data, it also has upstream's spelling and order."""
    by_data.run()

    def by_lines(data: list[Value], *, both: bool) -> Config | None:
        # Lines would repeat a key that both sides added, which the data does not show.
        if not by_data.both_added and (text := merge_lines(base.text, by_data.theirs.text, ours.text, both=both)):
            with suppress(ParseError):
                result = parse_config(ours.toolchain.name, text)
                return result if same(result.document.roots, data) else None
        return None

    try:
        config = by_data.written()
    except EngineError:
        if result := by_lines([resource.data for resource in by_data.unit.resources], both=True):
            return result
        raise
    config = by_lines(config.document.roots, both=False) or config
    if ours.document.roots_are_ordered and by_data.is_reordered_upstream():
        config = in_upstream_order(by_data.theirs, config)
    if lost_order(base, by_data.theirs, ours, config):
        return by_lines(config.document.roots, both=True) or config
    return config
