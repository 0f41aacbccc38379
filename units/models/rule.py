"""Approval rules, and what each selects in a revision or in an item of a change set."""

from django.db import models
from django.utils import timezone

from units.models.base import SLUG_LENGTH, IdField, Record
from units.models.change_set import ChangeSet
from units.models.group import Group
from units.models.space import Space
from units.models.unit import Unit

RULE_GATE = "rule/"


class ApprovalRule(Record):
    """A change to a resource that it selects needs `count` approvals from its group."""

    space = models.ForeignKey(Space, models.PROTECT, related_name="approval_rules", db_index=False)
    slug = models.CharField(max_length=SLUG_LENGTH)
    description = models.TextField(blank=True)
    group = models.ForeignKey(Group, models.SET_NULL, null=True, related_name="approval_rules")
    count = models.PositiveSmallIntegerField(default=1)
    where = models.TextField(blank=True)
    where_data = models.TextField(blank=True)
    resource_type = models.TextField(blank=True)
    matched = models.BooleanField(default=False, help_text="Every revision in its space has its RuleMatch.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["space", "slug"], name="one_rule_per_slug"),)

    def __str__(self) -> str:
        return self.slug

    @property
    def gate_name(self) -> str:
        return RULE_GATE + self.slug

    @property
    def group_slug(self) -> str:
        """Empty once the group has been deleted."""
        return self.group.slug if self.group else ""

    @property
    def selection(self) -> tuple[str, str, str]:
        return self.where, self.where_data, self.resource_type


class RuleMatch(models.Model):
    """What a rule selects in one revision. Without this row, the rule is pending there."""

    rule = models.ForeignKey(ApprovalRule, models.CASCADE, related_name="matches", db_index=False)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="+")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64, blank=True, help_text="Of the resources that match; empty if none does.")
    selected = models.BooleanField(help_text="The unit met `where` at some time while this was its head.")
    inherited = models.BooleanField(default=False, help_text="The revision is older than the rule's selection.")
    shipped = models.BooleanField(default=False, help_text="It went live under the rule, or was live before it.")
    address = models.JSONField(default=dict, help_text="Where it shipped, if anything in it matches.")
    elsewhere = models.BooleanField(default=False, help_text="The unit's destination has moved since it shipped.")
    lapsed_at = models.DateTimeField(null=True, help_text="When the unit left its target. What came before is void.")
    passed = models.BooleanField(null=True, help_text="Of a head, for lists. An apply works it out afresh.")

    class Meta:
        indexes = (models.Index(fields=["rule"], condition=models.Q(passed=False), name="unpassed_matches"),)
        constraints = (models.UniqueConstraint(fields=["rule", "unit", "number"], name="one_match_per_revision"),)

    def __str__(self) -> str:
        return f"{self.rule} on {self.unit} revision {self.number}"


class ItemMatch(models.Model):
    """The same for an item, while it has this text. It only spares work: a merge can do without it."""

    rule = models.ForeignKey(ApprovalRule, models.CASCADE, related_name="item_matches")
    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="+", db_index=False)
    unit_key = IdField()
    text_digest = models.CharField(max_length=64)
    digest = models.CharField(max_length=64, blank=True)
    needed = models.BooleanField(help_text="For lists: the item needs the rule's group.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["change_set", "rule", "unit_key"], name="one_match_per_item"),)

    def __str__(self) -> str:
        return f"{self.rule} on {self.change_set}"
