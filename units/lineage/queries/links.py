"""Reading links and needs. The far end of a link is named only to those who can read it."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from functions.errors import EngineError
from functions.linking import need_links, value_links
from functions.linking.needs import provided
from functions.model import draft
from functions.model.attributes import Attribute
from functions.model.config import Config
from functions.toolchains.table import parse_config
from units.common.errors import Conflict
from units.common.lookup import find
from units.models import Actor, Fill, Link, Revision, Space, Unit
from units.store.queries.live_states import live_states


def list_links(*, actor: Actor, unit: Unit) -> QuerySet[Link]:
    """The links from a unit, oldest first, each with `visible_to_unit`."""
    readable = Space.objects.open_to(actor)
    links = Link.objects.filter(unit=unit, unit__space__in=readable.values("pk")).with_maker_rights()
    reads = Exists(readable.filter(pk=OuterRef("to_unit__space")))
    return links.annotate(reads_to_unit=reads).order_by("created_at", "id")


def list_incoming_links(*, actor: Actor, unit: Unit) -> QuerySet[Link]:
    """The links to a unit from the undeleted units that the actor can see."""
    links = Link.objects.filter(to_unit=unit, unit__in=Unit.objects.undeleted().open_to(actor).values("pk"))
    reads = Exists(Space.objects.open_to(actor).filter(pk=OuterRef("to_unit__space")))
    return links.with_maker_rights().annotate(reads_to_unit=reads).order_by("created_at", "id")


def get_link(*, actor: Actor, unit: Unit, link_id: UUID | str) -> Link:
    return find(list_links(actor=actor, unit=unit), "link", pk=link_id)


class LinkInputs:
    """The working links of some units, and what they have written, read in a fixed number of queries."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.links: defaultdict[UUID, list[Link]] = defaultdict(list)
        self.fills: defaultdict[UUID, list[Fill]] = defaultdict(list)
        for link in Link.objects.filter(unit__in=units).with_maker_rights().order_by("created_at", "id"):
            if not link.stopped:
                self.links[link.unit_id].append(link)
        for row in Fill.objects.filter(unit__in=units).order_by("id"):
            self.fills[row.unit_id].append(row)
        self.live = live_states([link.to_unit for links in self.links.values() for link in links])
        self._opened: dict[UUID, draft.Unit] = {}
        self._provided: dict[UUID, list[Attribute]] = {}

    def state(self, unit: Unit) -> object:
        """Differs whenever anything that `assess` read for the unit has changed."""
        links = [
            (link.pk, link.to_unit.head_number, link.written, self.live.get(str(link.to_unit_id)))
            for link in self.links[unit.pk]
        ]
        return links, [row.pk for row in self.fills[unit.pk]]

    def assess(self, unit: Unit, opened: draft.Unit) -> list[need_links.Need]:
        offers = {str(link.pk): self._offers(link.to_unit) for link in self.links[unit.pk] if not link.carries_value}
        return need_links.assess(opened, offers, self.memory(unit))

    def carry(
        self, unit: Unit, opened: draft.Unit, only: Container[str] | None = None
    ) -> dict[Link, value_links.CarriedValue]:
        """Write what the value links offer into the draft, or `only` those with these IDs."""
        return {
            link: value_links.carry(
                opened,
                link.destination,
                value_links.offer(self._open(link.to_unit), link.source),
                link.written.get("Value"),
            )
            for link in self.links[unit.pk]
            if link.carries_value and (only is None or str(link.pk) in only)
        }

    def managed(self, unit: Unit, head: Config) -> list[tuple[str, str, str]]:
        """The resource type, name and path of each value that a working link keeps up to date. Overrides are not."""
        if not self.links[unit.pk]:
            return []
        kept = (need_links.FILLED, need_links.PENDING)
        needs = [need for need in self.assess(unit, draft.Unit(head, {})) if need.state in kept]
        ends = [link.destination for link, each in self.carry(unit, draft.Unit(head, {})).items() if each.state in kept]
        return [
            *((need.slot.resource.type, need.slot.resource.short_name, need.path) for need in needs),
            *((end["ResourceType"], end["ResourceName"].rpartition("/")[2], end["Path"]) for end in ends),
        ]

    def memory(self, unit: Unit) -> list[tuple[str | None, need_links.Written]]:
        return [(str(row.link_id) if row.link_id else None, row.written) for row in self.fills[unit.pk]]

    def _offers(self, to_unit: Unit) -> list[Attribute]:
        if to_unit.pk not in self._provided:
            self._provided[to_unit.pk] = provided(self._open(to_unit))
        return self._provided[to_unit.pk]

    def _open(self, to_unit: Unit) -> draft.Unit:
        if to_unit.pk not in self._opened:
            text = Revision.objects.values_list("text", flat=True).get(unit=to_unit, number=to_unit.head_number)
            try:
                config = parse_config(to_unit.toolchain, text)
            except EngineError:
                # The reason could quote a text that the reader of this unit may not see.
                raise EngineError("the text of a linked unit cannot be read within the present limits") from None
            self._opened[to_unit.pk] = draft.Unit(config, {}, self.live.get(str(to_unit.pk), ""))
        return self._opened[to_unit.pk]


@dataclass(frozen=True)
class ShownNeed:
    """A need, with only those offers and names that the actor can read."""

    need: need_links.Need
    candidates: list[str]
    to_unit: Unit | None


def list_needs(*, actor: Actor, unit: Unit) -> list[ShownNeed]:
    """Every placeholder of the head, whether or not a link could fill it, and the values that links have filled."""
    visible = {str(link.pk): link.visible_to_unit for link in list_links(actor=actor, unit=unit)}
    try:
        opened = draft.Unit(parse_config(unit.toolchain, unit.head.text), {})
        found = LinkInputs([unit]).assess(unit, opened)
        found += need_links.unfillable(opened, found)
    except EngineError as error:
        raise Conflict(f"The needs of {unit.slug} cannot be worked out: {error}") from error
    return [
        ShownNeed(need, [v for v, link in need.offered.items() if visible.get(link)], visible.get(need.link or ""))
        for need in found
    ]
