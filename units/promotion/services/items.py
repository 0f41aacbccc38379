"""Working out the items that bring a release to a space. Nothing here writes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast
from uuid import UUID

from more_itertools import chunked

from functions.errors import EngineError
from functions.merge.conflicts import Conflict as HeldBack
from units.changesets.queries.sets import unit_of
from units.changesets.services.drafts import Draft, draft_of, prepare_items
from units.common.errors import Conflict
from units.delivery.queries.deletions import merged_deletions
from units.lineage.services.clones import prepare_clones
from units.lineage.services.counterparts import Counterparts
from units.lineage.services.merges import Start, Upgrade, UpstreamMerger
from units.lineage.services.upstreams import Move, origin
from units.models import AuditEvent, ChangeSet, Item, ItemAction, Release, RevisionSource, Space, Unit
from units.models.sql import AmongIds
from units.promotion.queries.differences import PROMOTE_RUN, Difference
from units.promotion.queries.promotions import LeftOut, sets_behind
from units.queue.whole import Watch
from units.store.files.names import PATH_ANNOTATION

CHUNK_UNITS = 50  # few enough to finish well within the time after which a worker counts as stalled
NAME_TAKEN = "Another unit here has its name. Make that a clone of it, or rename one of them."
UNSHARED = "Only the upstream had it when this space's source was set up. If that comes to have it, a sync brings it."


@dataclass
class Consignment:
    """What to do to the space's open promotion, or to a new one."""

    items: list[Item] = field(default_factory=list)
    dropped: list[Item] = field(default_factory=list)  # from an earlier promotion, and no longer wanted
    moves: list[tuple[Unit, Move]] = field(default_factory=list)  # of clones that need no change, and so no review
    change_sets: list[int] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


class Consigner:
    def __init__(self, space: Space, release: Release, change_set: ChangeSet | None, watch: Watch) -> None:
        self.space, self.release, self.watch = space, release, watch
        self.difference = Difference(space, release)
        items = change_set.items.filter(space=space) if change_set else Item.objects.none()
        loaded = items.select_related("base", "unit", "space").defer("proposal", "diff", "base__mutations")
        self.earlier = {item.unit_key: item for item in loaded}
        self.authors = dict(release.pins.values_list("unit", "revision__author"))
        self.wanted: set[UUID] = set()  # the keys of the items that the release calls for
        self.spans: dict[UUID, range] = {}  # by upstream unit, the revisions that it brings
        self.made, self.counterparts = Consignment(), Counterparts()

    def consign(self) -> Consignment:
        difference, made = self.difference, self.made
        merging = difference.to_merge()
        for chunk in chunked(self.watch.each(list(merging)), CHUNK_UNITS):
            units = Unit.objects.among(chunk).select_related("head_revision", "upstream__space", "space")
            with self.watch.guarded():
                made.items += prepare_items(list(self._updates(list(units.defer("head_revision__mutations")), merging)))
        for pin_ids in chunked(list(difference.added.values_list("pk", flat=True)), CHUNK_UNITS):
            with self.watch.guarded():
                made.items += prepare_items(list(self._creations(pin_ids)))
        removed = list(difference.removed.select_related("head_revision", "space"))
        made.items += prepare_items(list(self._deletions(removed)))
        made.dropped = [old for key, old in self.earlier.items() if old.kind == PROMOTE_RUN and key not in self.wanted]
        made.change_sets = sets_behind(self.spans, [unit.upstream_id for unit in removed if unit.upstream_id])
        blocked = difference.blocked.order_by("unit__slug").values_list("unit__slug", flat=True)
        made.left_out += [LeftOut(Unit=slug, Reason=NAME_TAKEN) for slug in blocked]
        unshared = difference.unshared.order_by("unit__slug").values_list("unit__slug", flat=True)
        made.left_out += [LeftOut(Unit=slug, Reason=UNSHARED) for slug in unshared]
        return made

    def _updates(self, clones: Sequence[Unit], numbers: dict[UUID, int]) -> Iterator[Draft]:
        merger = UpstreamMerger(clones)
        return filter(None, (self._update(merger, clone, numbers[clone.pk]) for clone in clones))

    def _update(self, merger: UpstreamMerger, clone: Unit, number: int) -> Draft | None:
        """An item that the set has for the clone is built on, so that what reviewers did to it is kept."""
        upstream, old = cast("Unit", clone.upstream), self.earlier.get(clone.pk)
        self.spans[upstream.pk] = range(clone.upstream_revision_number + 1, number + 1)
        if old and old.action == ItemAction.DELETE and old.kind != PROMOTE_RUN:
            return None  # someone means to delete it
        start = _start_from(old, clone) if old else None
        moved = self.difference.moved.get(clone.pk)
        annotations = {PATH_ANNOTATION: moved.path} if moved else {}
        if old and start and start.number == number and old.new_annotations == annotations:
            self.wanted.add(clone.pk)
            return None
        action = ItemAction.CREATE if clone.deleted_at else ItemAction.UPDATE
        draft = replace(draft_of(old), unit=clone) if old and start else Draft(unit=clone, action=action)
        upgrade = _merged(merger, clone, upstream, number, start)
        move = merger.move(clone, upstream, number, upgrade)
        earlier = {each["ID"]: each for each in draft.extra.get("Old", {}).get("Conflicts", ())}
        move["Old"]["Conflicts"] = [*(earlier | {each["ID"]: each for each in move["Old"]["Conflicts"]}).values()]
        draft = replace(
            _upgraded(draft, upstream, number, upgrade),
            source=RevisionSource.UPGRADE,
            extra=move,
            author_id=self.authors[upstream.pk],
            annotations=annotations,
        )
        if moved:
            draft = replace(draft, contributors={*draft.contributors, *moved.contributors})
        effects = moved or draft.conflicts or move["Old"]["Conflicts"] or move["Fills"] or clone.deleted_at
        if draft.text == clone.head.text and not effects:
            self.made.moves.append((clone, move))
            return None
        self.wanted.add(clone.pk)
        return draft

    def _creations(self, pin_ids: Sequence[int]) -> Iterator[Draft]:
        new = {item.slug: item for item in self.earlier.values() if not item.unit_id}
        begun = {item.extra["UpstreamID"]: item for item in new.values() if item.kind == PROMOTE_RUN}
        sources = []
        for pin in self.release.pins.filter(pk__in=pin_ids).select_related("unit__space", "revision"):
            source, number = pin.unit, pin.revision_number
            self.spans[source.pk] = range(number + 1)
            if old := begun.get(str(source.pk)):
                self.wanted.add(old.unit_key)
                yield from _recreated(old, source, number)
            elif source.slug in new and new[source.slug].kind != PROMOTE_RUN:
                self.made.left_out.append(LeftOut(Unit=source.slug, Reason=NAME_TAKEN))
            else:
                source.head_revision, source.head_number = pin.revision, number
                if renaming := self.counterparts.renaming(source, self.space.pk):
                    source.head.text = renaming.text(source.head.text)
                sources.append(source)
        for clone in prepare_clones(sources, self.space, triggers_of=self.space):
            yield Draft(
                unit=clone.unit,
                action=ItemAction.CREATE,
                text=[clone.first, *clone.follow_ups][-1].text,
                encoding=clone.first.encoding,
                source=RevisionSource.CLONE,
                details=clone.first.details,
                author_id=clone.source.head.author_id,
                kind=PROMOTE_RUN,
                extra={"UpstreamID": str(clone.source.pk)},
            )

    def _deletions(self, clones: Sequence[Unit]) -> Iterator[Draft]:
        upstream_ids = [clone.upstream_id for clone in clones if clone.upstream_id]
        deleters: defaultdict[UUID | None, set[int]] = defaultdict(set)
        for unit_id, user_ids in merged_deletions(upstream_ids).values_list("unit", "contributors"):
            deleters[unit_id].update(user_ids)
        by_hand = AuditEvent.objects.filter(AmongIds("unit", set(upstream_ids) - deleters.keys()), action="unit.delete")
        for unit_id, user_id in by_hand.exclude(user=None).values_list("unit", "user"):
            deleters[unit_id].add(user_id)
        for clone in clones:
            self.wanted.add(clone.pk)
            old = self.earlier.get(clone.pk)
            if not (old and old.action == ItemAction.DELETE):
                yield Draft(
                    unit=clone,
                    action=ItemAction.DELETE,
                    contributors=deleters[clone.upstream_id],
                    kind=PROMOTE_RUN,
                    extra={"UpstreamID": str(clone.upstream_id)},
                )


def _start_from(old: Item, clone: Unit) -> Start | None:
    """None if the item is no longer anything to build on."""
    if old.action == ItemAction.DELETE:
        return None
    if "New" not in old.extra:
        return Start(old.text, clone.upstream_revision_number, clone.upstream_pins)
    if (old.extra["UpstreamID"], old.extra["Old"]["Base"]) != (str(clone.upstream_id), clone.upstream_revision_number):
        return None
    return Start(old.text, old.extra["New"]["Base"], old.extra["New"]["Pins"])


def _recreated(old: Item, source: Unit, number: int) -> Iterator[Draft]:
    """The set would already create the clone, perhaps from another revision."""
    clone = unit_of(old)
    if clone.upstream_revision_number != number:
        start = Start(old.text, clone.upstream_revision_number, clone.upstream_pins)
        upgrade = _merged(UpstreamMerger([]), clone, source, number, start)
        clone.upstream_revision_number, clone.upstream_pins = number, upgrade.merged.pins
        yield replace(_upgraded(draft_of(old), source, number, upgrade), unit=clone)


def _merged(merger: UpstreamMerger, clone: Unit, upstream: Unit, number: int, start: Start | None) -> Upgrade:
    try:
        return merger.merge(clone, upstream, number, start)
    except EngineError as error:
        raise Conflict(f"{clone.slug} cannot be merged, so nothing was promoted: {error}") from error


def _upgraded(draft: Draft, upstream: Unit, number: int, upgrade: Upgrade) -> Draft:
    still_open = [each for each in draft.conflicts if not upgrade.outdates(cast("HeldBack", each))]
    return replace(
        draft,
        text=upgrade.merged.config.text,
        details=origin(upstream, number),
        contributors={*draft.contributors, *upgrade.contributors},
        conflicts=[*still_open, *upgrade.merged.conflicts],
        kind=PROMOTE_RUN,
    )
