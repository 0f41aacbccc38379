"""What still needs a saved function."""

from dataclasses import dataclass

from django.db.models import TextField
from django.db.models.functions import Cast

from functions.api import FunctionInvocation
from units.models import Actor, FunctionVersion, InvocationList, Run, Space, Trigger
from units.models.run import ACTIVE_STATUSES


@dataclass(frozen=True)
class Use:
    record: Trigger | InvocationList | Run
    words: str
    number: int  # of the version; the lowest, if it names several
    visible: bool


def uses_of(actor: Actor, version: FunctionVersion) -> list[Use]:
    """The triggers, invocation lists and unfinished runs that name any version of its function."""
    organization, name = version.organization, version.name
    readable = set(Space.objects.filter(organization=organization).open_to(actor).values_list("pk", flat=True))

    def numbers(invocations: list[FunctionInvocation]) -> list[int]:
        return [each["FunctionVersion"] for each in invocations if each["FunctionName"] == name]

    uses = []
    # A deleted space's trigger cannot be reached to be removed. If the space comes back, its version still runs.
    triggers = organization.triggers.filter(function_name=name, space__deleted_at=None)
    for trigger in triggers.select_related("space__organization", "function_version").order_by("space__slug", "slug"):
        words = f"the trigger {trigger.slug}" + (f" in {trigger.space.slug}" if trigger.space else "")
        uses.append(Use(trigger, words, trigger.invocation["FunctionVersion"], trigger.space_id in {None, *readable}))
    uses += [
        Use(steps, f"the invocation list {steps.slug}", min(used), not actor.is_confined)
        for steps in InvocationList.objects.filter(organization=organization).order_by("slug")
        if (used := numbers(steps.invocations))
    ]
    active = organization.runs.filter(status__in=ACTIVE_STATUSES).alias(text=Cast("parameters", TextField()))
    for run in active.filter(text__contains=name).order_by("created_at"):
        if used := numbers(run.parameters.get("FunctionInvocations", [])):
            visible = actor.made(run) or any(space.pk in readable for space in run.reached_spaces.all())
            uses.append(Use(run, f"the unfinished run {run.pk}", min(used), visible))
    return uses
