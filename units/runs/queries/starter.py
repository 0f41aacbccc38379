"""What a preview of the starter set found. Each result's summary lists the triggers that the unit would fail."""

from collections import Counter, defaultdict
from uuid import UUID

from django.db.models import Count, QuerySet

from units.models import Actor, Run, RunResult, Space
from units.policy.queries.standing import Standing
from units.policy.queries.starter import starter_triggers
from units.runs.queries.runs import list_results

STARTER_PREVIEW_RUN = "StarterPreview"


def previewed_spaces(*, actor: Actor, run: Run) -> QuerySet[Space]:
    return run.reached_spaces.filter(pk__in=Space.objects.open_to(actor).values("pk")).order_by("slug")


def previewed_standings(run: Run, spaces: list[Space]) -> dict[UUID, list[Standing]]:
    """As `standings`, had the set been turned on. A unit that the preview did not judge is pending."""
    judged: Counter[UUID] = Counter()
    failed: defaultdict[UUID, Counter[str]] = defaultdict(Counter)
    results = run.results.filter(unit__space__in=spaces, passed__isnull=False).order_by()
    for space_id, summary, count in results.values_list("unit__space", "summary").annotate(n=Count("*")):
        judged[space_id] += count
        failed[space_id].update(dict.fromkeys(summary.split(), count))
    triggers = starter_triggers(run.parameters, run.organization, run.space)
    return {
        space.pk: [
            Standing(
                trigger,
                space,
                passed=judged[space.pk] - failed[space.pk][trigger.slug],
                failed=failed[space.pk][trigger.slug],
                pending=run.space_totals.get(str(space.pk), 0) - judged[space.pk],
            )
            for trigger in triggers
        ]
        for space in spaces
    }


def would_fail(*, actor: Actor, run: Run, slug: str = "", space: str = "") -> QuerySet[RunResult]:
    """The results that failed the trigger with this slug, or any. No slug of the set is part of another."""
    results = list_results(actor=actor, run=run).filter(passed=False, summary__contains=slug)
    return results.filter(unit__space__slug=space) if space else results
