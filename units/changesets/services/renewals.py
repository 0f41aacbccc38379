"""Bringing an open change set up to date with a later sync or promotion."""

from collections.abc import Sequence

from units.changesets.services.items import StagedItems, put_items, remove_items
from units.changesets.services.sets import close_change_set, describe_change_set, may_keep
from units.events.outbox import gathered
from units.models import Actor, ChangeSet, Item


@gathered()
def renew_change_set(
    actor: Actor,
    change_set: ChangeSet,
    *,
    items: Sequence[Item],
    dropped: Sequence[Item],
    old_title: str,
    title: str,
    staged: StagedItems | None = None,
) -> ChangeSet | None:
    """None if nothing is left in it, which closes it. A title that someone has changed from `old_title` stays."""
    remove_items(actor, change_set, dropped)
    put_items(actor, change_set, items, staged=staged)
    if not change_set.items.exists():
        close_change_set(actor=actor, change_set=change_set)
        return None
    if change_set.title == old_title and may_keep(actor, change_set):
        describe_change_set(actor=actor, change_set=change_set, title=title)
    return change_set
