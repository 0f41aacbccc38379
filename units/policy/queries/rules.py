"""Reading approval rules, and what a revision or a change set still needs under them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, F, QuerySet

from units.access.queries.roles import require_in_space
from units.common.lookup import find
from units.common.wording import some_names
from units.models import Actor, ApprovalRule, ChangeSet, Organization, Revision, Role, RuleMatch, Space, Unit
from units.models.sql import AmongIds
from units.policy.queries.approvals import approvers_of
from units.policy.queries.rule_items import judge_items
from units.policy.queries.rule_selections import REDACTED_SELECTION, is_redacted
from units.policy.queries.rule_trails import Backing, members_of, trails_of


def all_rules() -> QuerySet[ApprovalRule]:
    return ApprovalRule.objects.select_related("space", "group").order_by("slug")


def list_rules(*, actor: Actor, space: Space) -> QuerySet[ApprovalRule]:
    """Whoever is held to them may read them."""
    require_in_space(actor, space, Role.VIEWER)
    return all_rules().filter(space=space)


def get_rule(*, actor: Actor, space: Space, slug: str) -> ApprovalRule:
    return find(list_rules(actor=actor, space=space), "approval rule", slug=slug)


def approvers_for(rule: ApprovalRule) -> dict[int, str]:
    """The names of those in its group who are approvers in its space, by ID."""
    return dict(approvers_of(rule.space).filter(pk__in=members_of(rule)).values_list("pk", "username"))


def obstacle(rule: ApprovalRule, approvers: Collection[object]) -> str:
    """Why no change can pass the rule today. Empty if one can."""
    if rule.group is None:
        return "Its group has been deleted. An admin of the space can give the rule another."
    if len(approvers) >= rule.count:
        return ""
    who = f"Only {len(approvers)} in the group {rule.group}" if approvers else f"Nobody in the group {rule.group}"
    return f"{who} can approve in {rule.space.slug}. An admin can add members, or give the group the approver role."


@dataclass(frozen=True)
class Need:
    """A rule that a change has not passed."""

    rule: ApprovalRule
    approvers: dict[int, str]
    backing: Backing
    pending: bool = False  # it is not known yet whether the rule applies

    @property
    def missing(self) -> int:
        return self.rule.count - self.backing.given(self.rule)

    @property
    def since(self) -> int:
        return self.backing.since

    @property
    def candidates(self) -> list[str]:
        """Who could still give one of the missing approvals."""
        alone = len(self.backing.writers) == 1 and not self.rule.space.allow_self_approval
        barred = self.backing.approvers | (self.backing.writers if alone else frozenset())
        return [] if self.pending else [name for pk, name in self.approvers.items() if pk not in barred]

    @property
    def reason(self) -> str:
        rule = self.rule
        if self.pending:
            return "The rule is pending: it has not been matched against the unit's history yet."
        if rule.group is None:
            return obstacle(rule, self.approvers)
        own = [name for pk, name in self.approvers.items() if pk in self.backing.co_authors(rule)]
        return " ".join(
            [
                f"Has {self.backing.given(rule)} of {rule.count} required approvals from the group {rule.group}.",
                *(f"{name} contributed to it, and cannot approve their own part." for name in own[:1]),
                obstacle(rule, self.approvers) or self._way_on(),
                *([REDACTED_SELECTION] if is_redacted(rule) else []),
            ]
        )

    def _way_on(self) -> str:
        if len(self.candidates) < self.missing:
            return "Too few of its approvers did not write this. An admin can add another."
        return f"Can approve: {some_names(self.candidates)}."


def needs_of(revision_ids: Collection[UUID]) -> defaultdict[UUID, list[Need]]:
    """By revision, read afresh. It takes one query where no space has a rule, and a few for each rule."""
    needs: defaultdict[UUID, list[Need]] = defaultdict(list)
    if not revision_ids:
        return needs
    revisions = Revision.objects.filter(AmongIds("pk", revision_ids))
    for rule in all_rules().filter(space__in=revisions.values("unit__space")):
        here = revisions.filter(unit__space=rule.space_id)
        rows = list(here.values_list("pk", "unit", "number", "unit__live_revision_number"))
        trails = trails_of(rule, {unit_id for _, unit_id, *_ in rows})
        owed = {}
        for pk, unit_id, number, live_number in rows:
            if trails[unit_id].is_pending(number):
                needs[pk].append(Need(rule, {}, Backing(), pending=True))
            elif backing := trails[unit_id].owed(number, live_number):
                owed[pk] = backing
        approvers = approvers_for(rule) if owed else {}
        for pk, backing in owed.items():
            needs[pk].append(Need(rule, approvers, backing))
    return needs


def needs_of_items(rules: Iterable[ApprovalRule], change_set: ChangeSet, approved_by: Collection[int]) -> list[Need]:
    """Of a change set's items in the space that has these rules, which these users have approved."""
    needs = []
    for rule in rules:
        judged = judge_items(rule, change_set.pk)
        if any(each.pending for each in judged):
            needs.append(Need(rule, {}, Backing(), pending=True))
        elif writers := [each.writers for each in judged if each.match.needed]:
            approvers = approvers_for(rule)
            backing = Backing(frozenset(approvers.keys() & approved_by), frozenset().union(*writers))
            if backing.given(rule) < rule.count:
                needs.append(Need(rule, approvers, backing))
    return needs


def waiting_by_group(*, actor: Actor, organization: Organization) -> list[tuple[str | None, int]]:
    """Each group's slug, with how many of the heads that the actor can see wait for it. None for deleted groups."""
    spaces = organization.spaces.undeleted().open_to(actor).values("pk")
    unmet = RuleMatch.objects.filter(rule__space__in=spaces, passed=False, number=F("unit__head_number"))
    by_group = unmet.filter(unit__deleted_at=None).values_list("rule__group__slug").order_by("rule__group__slug")
    return list(by_group.annotate(units=Count("unit", distinct=True)))


def destroy_refusals(actor: Actor, units: Collection[Unit], verb: str = "destroy") -> dict[UUID, str]:
    """A destroy has nothing to approve, so whoever asks for it has to be in the group of each rule that it concerns.

    So has whoever abandons a unit, since any other unit could then overwrite what it left.
    A live unit is deleted only by a change set, which has passed the rules already.
    """
    refusals = {}
    present = [unit for unit in units if not unit.deleted_at]
    for rule in all_rules().filter(space__in={unit.space_id for unit in present}) if present else ():
        if actor.user_id in approvers_for(rule):
            continue
        here = [unit for unit in present if unit.space_id == rule.space_id]
        trails = trails_of(rule, [unit.pk for unit in here])
        for unit in here:
            trail = trails[unit.pk]
            if trail.is_pending(unit.head_number) or trail.holds_any:
                refusals[unit.pk] = (
                    f"{unit.slug} has resources under the approval rule {rule.slug}, so only an approver in its group "
                    f"can {verb} it. Propose its deletion in a change set instead."
                )
    return refusals
