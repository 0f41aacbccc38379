"""Runs and their per-unit results."""

from typing import Any

from django.db import models
from django.utils import timezone

from functions.api import versioned_name
from units.models.actor import Attributed
from units.models.base import NAME_LENGTH, JSONTextField, Record, where_set
from units.models.conflict import without_upstream
from units.models.organization import Organization
from units.models.role import Role
from units.models.space import Space, SpaceQuerySet
from units.models.trigger_set import TriggerSet
from units.models.unit import Unit


class RunStatus(models.TextChoices):
    QUEUED = "Queued"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


COMMIT_RUN = "Commit"  # the one kind that the table's constraints know of
MERGE_RUN = "Merge"  # of a change set
ACTIVE_STATUSES = (RunStatus.QUEUED, RunStatus.RUNNING)
UNFAILED_STATUSES = (*ACTIVE_STATUSES, RunStatus.SUCCEEDED)  # a commit that ended otherwise wrote nothing
GROUPED = ~models.Q(group="")


class Run(Record, Attributed):
    """Queued work on a fixed set of units. `space` and `unit` record the scope that was asked for."""

    organization = models.ForeignKey(Organization, models.PROTECT, related_name="runs", db_index=False)
    space = models.ForeignKey(Space, models.PROTECT, null=True, blank=True, related_name="+")
    unit = models.ForeignKey(Unit, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    listed_spaces = models.ManyToManyField(
        Space, related_name="+", db_table="units_run_reached_spaces", help_text="See `reached_spaces`."
    )
    origin = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="sequels",
        db_index=False,
        help_text="The preview that a commit writes, or the run that a revert undoes.",
    )
    change_set = models.ForeignKey(
        "units.ChangeSet",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="runs",
        db_index=False,
        help_text="The one it works on.",
    )
    needed_role = models.CharField(max_length=16, choices=Role.choices)
    kind = models.CharField(max_length=32, help_text="A name in the table of run kinds.")
    parameters = JSONTextField(default=dict, help_text="What the kind's handler needs, under its REST names.")
    dry_run = models.BooleanField(default=False)
    description = models.TextField(blank=True)
    idempotency_key = models.CharField(max_length=NAME_LENGTH, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    status = models.CharField(max_length=16, choices=RunStatus.choices, default=RunStatus.QUEUED)
    total = models.PositiveIntegerField(default=0)
    listed_totals = JSONTextField(default=dict, db_column="space_totals", help_text="See `space_totals`.")
    done = models.PositiveIntegerField(default=0)
    changed = models.PositiveIntegerField(default=0)
    errors = models.PositiveIntegerField(default=0)
    failed_validations = models.PositiveIntegerField(default=0, help_text="Units on which a validation did not pass.")
    conflicted = models.PositiveIntegerField(default=0, help_text="Units in which a merge held something back.")
    found_nothing = models.PositiveIntegerField(default=0, help_text="Units in which no function found anything.")
    warned = models.PositiveIntegerField(default=0, help_text="Units on which a function gave a warning.")
    outcome = JSONTextField(default=dict, help_text="Of a run that is one piece of work, under its REST names.")
    not_before = models.DateTimeField(null=True, blank=True, help_text="The time that it waits for, if any.")
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    pruned_at = models.DateTimeField(null=True, blank=True, help_text="Since when its results count as gone.")
    emptied = models.BooleanField(default=False, help_text="The last of its pruned rows has been deleted.")

    class Meta:
        indexes = (
            models.Index(fields=["organization", "-created_at"], name="runs_newest_first"),
            models.Index(fields=["pruned_at", "finished_at"], condition=models.Q(emptied=False), name="runs_to_prune"),
            where_set("origin", "runs_by_origin"),
            where_set("change_set", "runs_by_change_set"),
        )
        constraints = (
            models.UniqueConstraint(
                fields=["organization", "user", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_run_per_idempotency_key",
            ),
            models.UniqueConstraint(
                fields=["origin"],
                condition=models.Q(kind=COMMIT_RUN, status__in=UNFAILED_STATUSES, total__gt=0),
                name="one_commit_per_preview",
            ),
        )

    def __str__(self) -> str:
        return f"{self.kind} run {self.pk}"

    @property
    def is_on_one_unit(self) -> bool:
        return bool(self.unit_id and self.space_id)

    @property
    def reached_spaces(self) -> SpaceQuerySet:
        """Their viewers can see the run. One on a single unit, as follows each save, has no row for its space."""
        if self.space_id and self.is_on_one_unit:
            return Space.objects.filter(pk=self.space_id)
        return Space.objects.filter(pk__in=Run.listed_spaces.through.objects.filter(run=self.pk).values("space"))

    @property
    def space_totals(self) -> dict[str, int]:
        """Units selected by space ID, for those who see only some. For one unit of its own `space`, None is stored."""
        return {str(self.space_id): 1} if self.listed_totals is None else self.listed_totals

    @space_totals.setter
    def space_totals(self, totals: dict[str, int]) -> None:
        self.listed_totals = None if totals == {str(self.space_id): 1} else totals

    @property
    def is_finished(self) -> bool:
        return self.status not in ACTIVE_STATUSES

    @property
    def is_waiting(self) -> bool:
        return not self.is_finished and self.not_before is not None and self.not_before > timezone.now()

    @property
    def percent(self) -> int:
        return 100 * self.done // self.total if self.total else 100

    @property
    def work_kind(self) -> str:
        """The kind of work that made the changes: for a commit, its preview's."""
        return self.origin.kind if self.kind == COMMIT_RUN and self.origin else self.kind

    @property
    def title(self) -> str:
        return self.description or ", ".join(self.function_names) or self.work_kind

    @property
    def function_names(self) -> list[str]:
        return [versioned_name(invocation) for invocation in self.parameters.get("FunctionInvocations", [])]


def reaching(spaces: Any) -> models.Q:
    """Selects the runs that have any of these spaces, or keys of spaces, among their `reached_spaces`."""
    listed = Run.listed_spaces.through.objects.filter(run=models.OuterRef("pk"), space__in=spaces)
    return models.Q(unit__isnull=False, space__in=spaces) | models.Q(models.Exists(listed))


def in_group(group: Any) -> models.Q:
    """Selects results. It repeats the condition of `results_by_group`, or SQLite would not use that index."""
    return models.Q(GROUPED, group=group) if group else models.Q(group="")


class RunResult(models.Model):
    """What a run did to one unit. In a dry run, `changed` means that it would have."""

    # No constraints: runs and units are never deleted, and a fleet run would pay for each unit.
    # Only SQLite has the index on `run`, since there it also gives the order. PostgreSQL uses `one_result_per_unit`.
    run = models.ForeignKey(Run, models.CASCADE, related_name="results", db_constraint=False)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="run_results", db_constraint=False)
    base_number = models.PositiveIntegerField(help_text="The revision that was worked on.")
    revision_number = models.PositiveIntegerField(help_text="The revision that was written, or else the base.")
    success = models.BooleanField()
    changed = models.BooleanField(default=False)
    filtered = models.BooleanField(default=False, help_text="A filter ended the list early.")
    found_nothing = models.BooleanField(default=False, help_text="No function found anything to read or change.")
    idle_steps = JSONTextField(default=list, help_text="The positions of the functions that found nothing.")
    passed = models.BooleanField(null=True, help_text="Whether every validation passed; null if there was none.")
    group = models.CharField(max_length=32, blank=True, help_text="Equal for units that got the same change.")
    summary = models.TextField(blank=True, help_text="The group's change, in words.")
    triggers_digest = models.CharField(max_length=64, blank=True, help_text="Of the triggers that were in force.")
    conflicts = JSONTextField(default=list, help_text="The changes that a merge held back.")
    extra = JSONTextField(default=dict, help_text="What changed besides the text, for the handler to write or undo.")
    error_messages = JSONTextField(default=list)
    warnings = JSONTextField(default=list)
    outputs = JSONTextField(default=dict)
    mutations = JSONTextField(default=list)
    diff = models.TextField(blank=True)
    trigger_results = JSONTextField(default=list)
    proposal = JSONTextField(default=dict, help_text="What a dry run would have written.")
    written_as = models.TextField(  # noqa: DJ001 - SQLite adds only a nullable column without copying the table
        null=True, help_text="The space/unit that got revisions. Those hold the diff and mutations, and this row none."
    )
    trigger_set = models.ForeignKey(
        TriggerSet,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="Holds the passes that `trigger_results` leaves out.",
    )

    class Meta:
        indexes = (models.Index(fields=["run", "group", "passed"], condition=GROUPED, name="results_by_group"),)
        constraints = (models.UniqueConstraint(fields=["run", "unit"], name="one_result_per_unit"),)

    def __str__(self) -> str:
        return f"{self.run} on {self.unit}"

    @property
    def hides_upstream(self) -> bool:
        """Whether this is an upgrade from an upstream that the viewer cannot read. `list_results` sets the viewer."""
        return "UpstreamID" in self.extra and not getattr(self, "reads_upstream", False)

    @property
    def withheld(self) -> bool:
        """Whether to hide the diff: it is only a preview, and would reveal an upstream that this viewer cannot read."""
        return self.hides_upstream and self.changed and self.revision_number == self.base_number

    @property
    def shown_diff(self) -> str:
        """Like `shown_mutations`, it needs `load_changes` first."""
        return "" if self.withheld else self.diff

    @property
    def shown_mutations(self) -> list[Any]:
        return [] if self.withheld else self.mutations

    @property
    def shown_trigger_results(self) -> list[Any]:
        if self.withheld:
            return []
        return self.trigger_set.around(self.trigger_results) if self.trigger_set else self.trigger_results

    @property
    def shown_conflicts(self) -> list[dict[str, Any]]:
        return [without_upstream(conflict) if self.hides_upstream else conflict for conflict in self.conflicts]
