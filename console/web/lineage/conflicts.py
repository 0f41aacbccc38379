"""Settling conflicts: one, all that a unit's page shows, or all that a run held back."""

from django.contrib import messages
from django.http import HttpResponse
from django.template.defaultfilters import pluralize

from console.common.scope import RUN, UNIT
from console.web.core.addresses import link, small_number
from console.web.core.visit import WRITE, Visit, route
from console.web.runs.changes import report
from units.common.errors import NotFound, StaleHead
from units.lineage.queries.conflicts import pick_conflicts
from units.lineage.services.conflicts import Choice, settle_conflicts, settle_run_conflicts


def settle(visit: Visit) -> HttpResponse:
    """The form names the conflicts and the head that its page showed."""
    unit, posted, back = visit.unit, visit.request.POST, link(visit.unit, "lineage")
    base, choice = posted.get("base", ""), posted.get("choice", "")
    # A form that does not say which head the user saw gets base 0, so it is refused as stale.
    number = small_number(base) or 0
    try:
        chosen = pick_conflicts(actor=visit.actor, unit=unit, ids=posted.get("conflicts", "").split())
        settle_conflicts(actor=visit.actor, unit=unit, conflicts=chosen, choice=choice, base_number=number)
    except (NotFound, StaleHead):
        messages.error(visit.request, "Nothing was settled: the unit or its conflicts had changed. Here they are now.")
        return visit.redirect(back)
    count = f" in {len(chosen)} conflicts" if len(chosen) > 1 else ""
    other = (
        "Restored the earlier value" + pluralize(chosen) if all(c.of_revert for c in chosen) else "Took upstream's side"
    )
    return visit.redirect(back, f"{other if choice == Choice.UPSTREAM else 'Kept the local side'}{count}.")


def settle_run(visit: Visit) -> HttpResponse:
    outcome = settle_run_conflicts(actor=visit.actor, run=visit.run, choice=visit.request.POST.get("choice", ""))
    return report(
        visit, outcome, f"Settled the conflicts of {outcome.done} unit{pluralize(outcome.done)}.", "Conflicts"
    )


urlpatterns = [
    route(f"{UNIT}/conflicts", settle, "unit-settle", WRITE),
    route(f"{RUN}/conflicts", settle_run, "run-settle", WRITE),
]
