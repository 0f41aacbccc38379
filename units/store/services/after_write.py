"""What follows a write to units, in the same transaction. `units.wiring` lists the steps in their order."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from units.models import Actor, Revision, Space
from units.models.unit import UnitQuerySet


@dataclass(frozen=True)
class Write:
    """What was just stored. Each step looks at the parts that concern it."""

    actor: Actor
    revisions: Sequence[Revision] = ()  # new heads
    checked: bool = False  # the writer ran the triggers on those, and stores the results itself
    updated: UnitQuerySet | None = None  # their names, labels, annotations or target changed
    undeleted: UnitQuerySet | None = None
    governed: UnitQuerySet | None = None  # their space's approval policy changed
    stricter: Space | None = None  # its RequiredApprovals was raised
    reselected: UnitQuerySet | None = None  # their space's new labels put them under other triggers
    live_moved: UnitQuerySet | None = None  # another revision of theirs is live now, or none
    ahead: Mapping[Hashable, str] = field(default_factory=dict)  # what the steps of `BEFORE_WRITE` gave


# Called before a large write's transaction, with each revision and its projection, to spare a later step some work.
BEFORE_WRITE: list[Callable[[Sequence[tuple[Revision, str]]], Mapping[Hashable, str]]] = []
AFTER_WRITE: list[Callable[[Write], None]] = []


def follow(write: Write) -> None:
    for step in AFTER_WRITE:
        step(write)
