"""Where a change set stands in each of its spaces, under the rule that nobody approves their own work."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from units.changesets.queries.digests import space_digests
from units.changesets.queries.sets import list_change_sets, visible_spaces
from units.models import (
    Actor,
    ApprovalRule,
    ChangeSet,
    ChangeSetStatus,
    Item,
    ItemAction,
    Organization,
    Review,
    Revision,
    Role,
    Space,
    Stance,
    User,
)
from units.models.revision import covering
from units.models.sql import AmongIds
from units.policy.queries.rule_items import needing_groups
from units.policy.queries.rules import Need, all_rules, needs_of, needs_of_items
from units.store.queries.contributors import last_approved, unapproved_contributors
from units.store.queries.revisions import revision_ids_at


@dataclass(frozen=True)
class Part:
    """A change set's items in one space. It holds only the verdicts that count today."""

    change_set: ChangeSet
    space: Space
    digest: str
    approvals: list[Review]
    requests: list[Review]
    rules: Sequence[ApprovalRule] = ()

    @cached_property
    def needs(self) -> list[Need]:
        """The approval rules that it has not passed."""
        return needs_of_items(self.rules, self.change_set, [each.user_id for each in self.approvals])

    @cached_property
    def by_item(self) -> dict[UUID, set[int]]:
        """By `unit_key`, whose work each item's review covers: its own, and what its base holds unapproved."""
        items = self.change_set.items.filter(space=self.space)
        rows = list(items.values_list("unit_key", "contributors", "base_number", "action"))
        bases = unapproved_contributors(
            (key, number) for key, _, number, action in rows if number and action != ItemAction.DELETE
        )
        return {key: {*own, *bases.get(key, ())} for key, own, *_ in rows}

    @cached_property
    def contributors(self) -> set[int]:
        return set().union(*self.by_item.values())

    @property
    def approved_by(self) -> list[str]:
        return [each.user.username for each in self.approvals]

    @property
    def co_authors(self) -> list[str]:
        """The approvers whose approval covers the others' work, and not their own."""
        if self.space.allow_self_approval:
            return []
        return [each.user.username for each in self.approvals if each.user_id in self.contributors]

    @property
    def fully_approved_by(self) -> list[str]:
        return covering([(name, name in self.co_authors) for name in self.approved_by])

    @property
    def missing(self) -> int:
        return max(self.space.required_approvals - len(self.fully_approved_by), 0)

    def refusal(self, actor: Actor) -> str | None:
        """Why an approver of this space may not approve it; None if they may."""
        if self.space.allow_self_approval or self.contributors != {actor.person.pk}:
            return None
        return f"You wrote these changes, and space {self.space.slug} does not allow self-approval."


def parts_of(change_set: ChangeSet, actor: Actor) -> list[Part]:
    """For each space that the actor can see, by its slug."""
    return parts_in(change_set, visible_spaces(actor=actor, change_set=change_set))


def parts_in(change_set: ChangeSet, spaces: Collection[Space]) -> list[Part]:
    digests, merged = space_digests(change_set, spaces), change_set.status == ChangeSetStatus.MERGED
    reviews = change_set.reviews.filter(space__in=digests).select_related("user")
    if not merged:
        own_space = Space.objects.filter(pk=OuterRef("space"))
        reviews = reviews.filter(Exists(own_space.open_to_user(OuterRef(OuterRef("user")), Role.APPROVER)))
    given = defaultdict(list)
    for each in reviews:
        if merged or each.stance == Stance.REQUEST_CHANGES or each.digest == digests[each.space_id]:
            given[each.space_id, each.stance].append(each)
    rules = list(all_rules().filter(space__in=digests)) if change_set.is_open else []
    return [
        Part(
            change_set,
            each,
            digests[each.pk],
            given[each.pk, Stance.APPROVE],
            given[each.pk, Stance.REQUEST_CHANGES],
            [rule for rule in rules if rule.space_id == each.pk],
        )
        for each in spaces
    ]


def awaited_groups(actor: Actor, change_sets: Collection[ChangeSet]) -> dict[int, list[str]]:
    """By number, the groups that each of a few open change sets waits for, in the spaces that the actor can see."""
    needing = needing_groups().filter(change_set__in=[each.pk for each in change_sets if each.is_open])
    ruled = set(needing.values_list("change_set", flat=True).distinct())
    return {
        each.number: sorted({need.rule.group_slug for part in parts_of(each, actor) for need in part.needs} - {""})
        for each in change_sets
        if each.pk in ruled
    }


def contributor_names(parts: Collection[Part]) -> list[str]:
    users = User.objects.filter(pk__in={pk for part in parts for pk in part.contributors})
    return sorted(users.values_list("username", flat=True))


class Base(NamedTuple):
    """What an item is based on, and the nearest text at or before that which was approved: 0 and "" if none was."""

    text: str
    approved_number: int
    approved_text: str
    ruled: bool = False  # an approval rule waits for its group's approval of the base


def bases_of(items: Collection[Item]) -> dict[UUID, Base]:
    """By `unit_key`, for a page of items."""
    based = Revision.objects.filter(AmongIds("pk", (item.base_id for item in items if item.base_id)))
    needs, rows, ruled = needs_of([item.base_id for item in items if item.base_id]), [], set()
    columns = ("pk", "unit__space__required_approvals", "unit", "text", "number", last_approved("lte"))
    for pk, required, key, text, number, last in based.values_list(*columns):
        passed = [need.since for need in needs[pk] if not need.pending]
        rows.append((key, text, number, min(passed) if passed and not required else min([last, *passed])))
        if passed:
            ruled.add(key)
    earlier = {key: approved for key, _, number, approved in rows if 0 < approved < number}
    chosen = revision_ids_at(earlier).values()
    texts = dict(Revision.objects.filter(AmongIds("pk", chosen)).values_list("unit", "text"))
    found = {
        key: Base(text, approved, texts.get(key, text) if approved else "", key in ruled)
        for key, text, _, approved in rows
    }
    return {item.unit_key: found.get(item.unit_key, Base("", 0, "")) for item in items}


def awaiting_review(*, actor: Actor, organization: Organization) -> QuerySet[ChangeSet]:
    """The open change sets to which the actor could give a required approval, or their group's, and has not."""
    own = Review.objects.filter(change_set=OuterRef("changeset"), space=OuterRef("space"), user=actor.person)
    others_work = Item.objects.filter(change_set=OuterRef("changeset"), space=OuterRef("space")).exclude(
        contributors=[actor.person.pk]
    )
    for_own_group = needing_groups().filter(
        change_set=OuterRef("changeset"),
        rule__space=OuterRef("space"),
        rule__group__members__membership__user=actor.person,
    )
    waiting = ChangeSet.spaces.through.objects.filter(
        ~Exists(own),
        Q(space__allow_self_approval=True) | Q(Exists(others_work)),
        Q(space__required_approvals__gt=0) | Q(Exists(for_own_group)),
        changeset=OuterRef("pk"),
        space__in=Space.objects.reviewed_by(actor).values("pk"),
    )
    return list_change_sets(actor=actor, organization=organization).filter(Exists(waiting), status=ChangeSetStatus.OPEN)
