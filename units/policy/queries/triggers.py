"""Reading triggers."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from operator import attrgetter
from uuid import UUID

from django.db.models import Q, QuerySet

from units.access.queries.roles import require_in_organization, require_in_space
from units.common.lookup import find
from units.models import Actor, Organization, Role, Space, Trigger, TriggerEvent, Unit
from units.models.prepared import prepared
from units.models.sql import AmongIds


def list_triggers(*, actor: Actor, organization: Organization, space: Space | None = None) -> QuerySet[Trigger]:
    """A space's own triggers, or else the organization's. Whoever is held to them may read them."""
    triggers = (
        organization.triggers.filter(space=space)
        .select_related("space__organization", "function_version")
        .order_by("slug")
    )
    if space:
        require_in_space(actor, space, Role.VIEWER)
        return triggers
    require_in_organization(actor, organization, Role.VIEWER)
    if not actor.is_confined:
        return triggers
    labels = list(organization.spaces.undeleted().open_to(actor).values_list("labels", flat=True))
    return triggers.filter(pk__in=[each.pk for each in triggers if any(map(each.selects, labels))])


def get_trigger(*, actor: Actor, organization: Organization, space: Space | None = None, slug: str) -> Trigger:
    return find(list_triggers(actor=actor, organization=organization, space=space), "trigger", slug=slug)


def running_order(trigger: Trigger) -> tuple[bool, bool, str]:
    """Mutating before validating, the organization's before the space's, then by slug.

    This is a key for Python's sort, because databases disagree on the order of text.
    """
    return not trigger.mutating, trigger.space_id is not None, trigger.slug


@prepared
def _in_force(organization_ids: set[UUID], space_ids: set[UUID], event: TriggerEvent) -> QuerySet[Trigger]:
    nearby = Q(space=None) | Q(AmongIds("space", space_ids))
    found = Trigger.objects.in_force(event).filter(nearby, AmongIds("organization", organization_ids))
    return found.select_related("function_version")


class TriggersInForce:
    """The enabled triggers of one event for some spaces, read at once."""

    def __init__(self, spaces: Collection[tuple[UUID, UUID]], event: TriggerEvent = TriggerEvent.MUTATION) -> None:
        """`spaces` holds each space's organization ID and its own."""
        found = (
            _in_force({org for org, _ in spaces}, {space for _, space in spaces}, TriggerEvent(event)) if spaces else []
        )
        self._by_owner: defaultdict[tuple[UUID, str], list[Trigger]] = defaultdict(list)
        for trigger in found:
            self._by_owner[trigger.space_id or trigger.organization_id, trigger.toolchain].append(trigger)
        self._is_empty = not found
        self._labels: dict[UUID, dict[str, str]] = {}
        # The units of a space and toolchain share their triggers, and a run asks several times for each unit.
        self._lists: dict[tuple[UUID, str], list[Trigger]] = {}
        self._digests: dict[tuple[UUID, str], str] = {}
        if any(trigger.space_labels for trigger in found):
            self._labels = dict(Space.objects.filter(pk__in={space for _, space in spaces}).values_list("pk", "labels"))

    @classmethod
    def on(cls, units: Iterable[Unit], event: TriggerEvent = TriggerEvent.MUTATION) -> "TriggersInForce":
        spaces = {id(space): space for space in map(attrgetter("space"), units)}  # A batch's units share theirs.
        return cls({(space.organization_id, space.pk) for space in spaces.values()}, event)

    def at(
        self, organization_id: UUID, space_id: UUID, toolchain: str, labels: Mapping[str, str] | None = None
    ) -> list[Trigger]:
        """In running order. `labels` take the place of the space's own, for a copy of it that is not stored yet."""
        labels = self._labels.get(space_id, {}) if labels is None else labels
        selecting = [each for each in self._by_owner[organization_id, toolchain] if each.selects(labels)]
        return sorted(selecting + self._by_owner[space_id, toolchain], key=running_order)

    def of(self, unit: Unit) -> list[Trigger]:
        if self._is_empty:
            return []
        if (found := self._lists.get(place := (unit.space_id, unit.toolchain))) is None:
            found = self._lists[place] = self.at(unit.space.organization_id, *place)
        return found.copy()

    def digest(self, unit: Unit) -> str:
        if self._is_empty:
            return ""
        if (found := self._digests.get(place := (unit.space_id, unit.toolchain))) is None:
            found = self._digests[place] = self.digest_at(unit.space.organization_id, *place)
        return found

    def digest_at(self, organization_id: UUID, space_id: UUID, toolchain: str) -> str:
        """Differs whenever the triggers, their order or their force do. Empty if there are none."""
        state = [(str(each.pk), each.version, each.warn) for each in self.at(organization_id, space_id, toolchain)]
        return hashlib.sha256(repr(state).encode()).hexdigest() if state else ""
