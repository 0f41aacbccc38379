"""What a target would do with a text that a change set proposes."""

from django.db import models
from django.utils import timezone

from units.models.base import IdField, JSONTextField
from units.models.change_set import ChangeSet
from units.models.target import Target


class ItemPlan(models.Model):
    """The latest plan of one item. It is only for reading: a release makes the plan that it follows."""

    change_set = models.ForeignKey(ChangeSet, models.PROTECT, related_name="plans", db_index=False)
    unit_key = IdField()
    target = models.ForeignKey(Target, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, help_text="The item's, when it was planned.")
    state_serial = models.PositiveIntegerField(help_text="The unit's, when it was planned.")
    planned_at = models.DateTimeField(default=timezone.now)
    failed = models.BooleanField()
    destructive = models.BooleanField(help_text="It deletes or replaces something.")
    steps = models.PositiveIntegerField()
    plan = JSONTextField(default=dict)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["change_set", "unit_key"], name="one_plan_per_item"),)

    def __str__(self) -> str:
        return f"Plan of {self.unit_key} in {self.change_set}"
