"""Whose links a write gives something to do. In doubt they are due, since a needless run changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, Q, QuerySet

from functions.errors import EngineError
from functions.linking import value_links
from functions.linking.needs import provided
from functions.model import draft
from functions.toolchains.table import parse_config
from functions.values import INT_PLACEHOLDER, PLACEHOLDER, canonical, same
from units.models import Link, Revision, RevisionSource
from units.models.errors import Damaged
from units.models.prepared import prepared
from units.models.sql import AmongIds
from units.store.queries.live_states import live_states

# Texts are compared while the write's locks are held. The links of those beyond this size are simply run.
COMPARED_BYTES = 2**19


class Versions(NamedTuple):
    """A unit before and after a write."""

    before: draft.Unit
    after: draft.Unit

    def hold_same_data(self) -> bool:
        return same(*([[each.type, each.name, each.data] for each in unit.resources] for unit in self))

    def offer_same(self, source: value_links.Location | None) -> bool:
        """To a value link with this source, or without one to a link that fills needs."""
        with suppress(EngineError):
            if source:
                old, new = (value_links.offer(unit, source) for unit in self)
                return old.state == new.state and same(old.value, new.value)
            was, now = ([(each.entry, each.bindings, each.value) for each in provided(unit)] for unit in self)
            return was == now
        return False


def units_to_fill(heads: Sequence[Revision]) -> set[UUID]:
    """The units whose links may write something after these new heads. Where no link touches them, one query."""
    later = {head.unit_id: head for head in heads if head.number > 1}  # a new unit has no links yet
    if not later:
        return set()
    needy = {pk for pk, head in later.items() if head.source != RevisionSource.LINK and _may_need_filling(head)}
    consumers: defaultdict[UUID, list[tuple[UUID, Any]]] = defaultdict(list)
    linking = set()
    for unit_id, to_unit_id, source in _links_touching(list(later), needy):
        linking.add(unit_id)
        if to_unit_id in later:
            consumers[to_unit_id].append((unit_id, source))
    needy &= linking
    versions = _versions([later[pk] for pk in needy | consumers.keys()])
    due = {pk for pk in needy if not (pk in versions and versions[pk].hold_same_data())}
    for pk, links in consumers.items():
        sources = {canonical(source): source for _, source in links}  # many links read the same place
        kept = {key for key, source in sources.items() if pk in versions and versions[pk].offer_same(source)}
        due.update(unit_id for unit_id, source in links if canonical(source) not in kept)
    return due


@prepared
def _links_touching(to_unit_ids: list[UUID], unit_ids: set[UUID]) -> QuerySet[Link, tuple[UUID, UUID, Any]]:
    touching = Q(AmongIds("to_unit", to_unit_ids)) | Q(AmongIds("unit", unit_ids))
    return Link.objects.filter(touching).values_list("unit", "to_unit", "source")


def _may_need_filling(revision: Revision) -> bool:
    """A restored text may hold values that links have replaced since."""
    return (
        PLACEHOLDER in revision.text
        or str(INT_PLACEHOLDER) in revision.text
        or revision.source == RevisionSource.RESTORE
    )


def _versions(heads: Sequence[Revision]) -> dict[UUID, Versions]:
    """By unit ID, for as many as can be read quickly, the smallest first."""
    if not heads:
        return {}
    earlier = Revision.objects.filter(AmongIds("unit", [h.unit_id for h in heads]), number=F("unit__head_number") - 1)
    before = {unit_id: (pk, size) for unit_id, pk, size in earlier.values_list("unit", "pk", "size")}
    chosen, total = {}, 0
    for head in sorted(heads, key=lambda each: max(each.size, before[each.unit_id][1])):
        pk, size = before[head.unit_id]
        if (total := total + max(head.size, size)) <= COMPARED_BYTES:
            chosen[pk] = head
    live, found = live_states([head.unit for head in chosen.values()]), {}
    for revision in Revision.objects.filter(AmongIds("pk", chosen)).defer("mutations"):
        head = chosen[revision.pk]
        with suppress(EngineError, Damaged):  # the earlier text is damaged, or past today's limits
            configs = (parse_config(head.unit.toolchain, each.text) for each in (revision, head))
            found[head.unit_id] = Versions(*(draft.Unit(each, {}, live.get(str(head.unit_id), "")) for each in configs))
    return found
