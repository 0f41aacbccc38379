"""Reading change sets and their items, as far as an actor can see them."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from units.access.queries.roles import require_in_organization
from units.common.errors import NotFound
from units.common.lookup import find
from units.models import Actor, ChangeSet, ChangeSetStatus, Item, ItemAction, Organization, Revision, Role, Space, Unit
from units.models.actor import ACTOR_RELATIONS
from units.models.conflict import without_upstream
from units.store.queries.upstreams import upstream_readable

LARGEST_NUMBER = 2**31 - 1
# Of an item in an open change set. A unit that is brought back is deleted until the merge.
MOVED = Q(unit__isnull=False) & ~Q(base_number=F("unit__head_number"))


def spaces_open_to(actor: Actor, role: Role = Role.VIEWER) -> QuerySet[Space]:
    """Hedgerow itself, acting on a ground and for no user, reaches every space."""
    return Space.objects.open_to(actor, role) if actor.user else Space.objects.all()


def list_change_sets(*, actor: Actor, organization: Organization) -> QuerySet[ChangeSet]:
    """Newest first: the actor's own, those with an item that they can see, and those that have no items.

    A revert quotes the title of another, so it is not among the last. A token for some spaces sees none of those.
    """
    sets = organization.change_sets.select_related("organization", "reverts", *ACTOR_RELATIONS).order_by("-number")
    if actor.user is None:
        return sets
    require_in_organization(actor, organization, Role.VIEWER)
    touched = ChangeSet.spaces.through.objects.filter(changeset=OuterRef("pk"))
    visible = touched.filter(space__in=spaces_open_to(actor).values("pk"))
    empty = Q() if actor.is_confined else Q(~Exists(touched), reverts=None)
    return sets.filter(Q(Exists(visible)) | empty | actor.own_rows)


def get_change_set(*, actor: Actor, organization: Organization, number: int) -> ChangeSet:
    sets = list_change_sets(actor=actor, organization=organization)
    return find(sets, "change set", number=number if 0 < number <= LARGEST_NUMBER else 0)


def require_visible(actor: Actor, change_set: ChangeSet) -> None:
    get_change_set(actor=actor, organization=change_set.organization, number=change_set.number)


def visible_spaces(*, actor: Actor, change_set: ChangeSet) -> list[Space]:
    return list(spaces_open_to(actor).filter(change_sets=change_set).order_by("slug"))


def has_hidden_spaces(*, actor: Actor, change_set: ChangeSet) -> bool:
    return change_set.spaces.exclude(pk__in=spaces_open_to(actor).values("pk")).exists()


def visible_items(*, actor: Actor, change_set: ChangeSet) -> QuerySet[Item]:
    """Bare rows, for counting and narrowing."""
    return change_set.items.filter(space__in=[each.pk for each in visible_spaces(actor=actor, change_set=change_set)])


def list_items(*, actor: Actor, change_set: ChangeSet) -> QuerySet[Item]:
    items = visible_items(actor=actor, change_set=change_set).defer("proposal")
    return items.select_related("space", "unit", "target", "author").order_by("space__slug", "slug")


def get_item(*, actor: Actor, change_set: ChangeSet, space: Space, slug: str) -> Item:
    items = list_items(actor=actor, change_set=change_set).filter(space=space)
    if "\0" in slug or not (item := items.filter(slug=slug).order_by("pk").first()):
        raise NotFound("No such item.")
    return item


def list_groups(*, actor: Actor, change_set: ChangeSet) -> QuerySet[Item, Any]:
    """Each distinct change with its `words`, its number of `units` and how many `failed`. The most common first."""
    groups = visible_items(actor=actor, change_set=change_set).exclude(group="").values("group")
    counted = groups.annotate(units=Count("*"), failed=Count("pk", filter=Q(passed=False)), words=Max("summary"))
    return counted.order_by("-units", "group")


def merged_number() -> Coalesce:
    """Of a merged item that is no deletion, the number of the head that the merge left."""
    written = Revision.objects.filter(unit=OuterRef("unit_key"), run=OuterRef("change_set__merge_run"))
    return Coalesce(Subquery(written.order_by("-number").values("number")[:1]), "base_number")


def merged_numbers(change_set: ChangeSet, *conditions: Any) -> dict[UUID, int]:
    """That number by `unit_key`, of the items that have one."""
    if change_set.status != ChangeSetStatus.MERGED:
        return {}
    kept = change_set.items.filter(*conditions).exclude(action=ItemAction.DELETE)
    return dict(kept.values_list("unit_key", merged_number()))


def shown_conflicts(*, actor: Actor, items: Collection[Item]) -> dict[UUID, list[dict[str, Any]]]:
    """Each item's open conflicts by `unit_key`, without the values of an upstream that the actor cannot read."""
    clones = Unit.objects.among(item.unit_key for item in items if item.conflicted)
    readable = set(clones.filter(upstream_readable(actor)).values_list("pk", flat=True))
    return {
        item.unit_key: [
            without_upstream(each) if each["From"] == "Upstream" and item.unit_key not in readable else each
            for each in item.conflicts
        ]
        for item in items
    }


def unit_of(item: Item) -> Unit:
    """The item's unit, or the unsaved one that the merge would create."""
    if item.unit:
        return item.unit
    upstream = item.record["upstream_id"]
    record = {**item.record, "upstream_id": upstream and UUID(upstream)}
    named = {"id": item.unit_key, "space": item.space, "slug": item.slug}
    return Unit(**named, toolchain=item.toolchain, target_id=item.target_id, **record)
