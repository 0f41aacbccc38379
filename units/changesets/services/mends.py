"""Proposing the mend for what a trigger found."""

from collections.abc import Mapping

from django.db import transaction

from units.changesets.services.runs import run_into
from units.changesets.services.sets import open_change_set
from units.common.errors import Conflict
from units.models import Actor, Role, Run, Space, Trigger, Unit
from units.policy.queries.mends import MENDS
from units.policy.queries.standing import held_term, held_units
from units.runs.services.runs import require_role_in_scope
from units.search.queries.selection import Selection


@transaction.atomic
def propose_mend(*, actor: Actor, trigger: Trigger, space: Space | None, arguments: Mapping[str, str]) -> Run:
    """Open a change set, and queue the run that mends in it the failing units that the actor can edit."""
    mend, space = MENDS.get(trigger.function_name), trigger.space or space
    require_role_in_scope(actor, Run(organization=trigger.organization, space=space), Role.EDITOR)
    if mend is None:
        raise Conflict(f"No function is known to mend what {trigger.function_name} finds.")
    title = f"Mend {trigger.slug}" + (f" in {space.slug}" if space else "")
    change_set = open_change_set(actor, trigger.organization, title, f"{mend.function_name}: {mend.description}")
    editable = Unit.objects.open_to(actor, Role.EDITOR)
    if not held_units(actor=actor, trigger=trigger, space=space).filter(pk__in=editable.values("pk")).exists():
        raise Conflict(f"There is nothing to mend: no unit that you can edit fails {trigger.slug}.")
    return run_into(
        actor=actor,
        change_set=change_set,
        invocations=[mend.invocation(trigger, arguments)],
        space=space,
        selection=Selection(held_term(trigger)),
        description=title,
    )
