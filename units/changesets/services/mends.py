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
def propose_mend(
    *, actor: Actor, trigger: Trigger, space: Space | None, arguments: Mapping[Trigger, Mapping[str, str]]
) -> Run:
    """Open a change set, and queue the run that mends in it the failing units that the actor can edit.

    Each other trigger in `arguments` gets a run too, on those of these units that fail it as well.
    """
    space = trigger.space or space
    require_role_in_scope(actor, Run(organization=trigger.organization, space=space), Role.EDITOR)
    triggers = [*dict.fromkeys([trigger, *arguments])]
    if unknown := [each.function_name for each in triggers if each.function_name not in MENDS]:
        raise Conflict(f"No function is known to mend what {unknown[0]} finds.")
    mends = {each: MENDS[each.function_name] for each in triggers}
    title = f"Mend {trigger.slug}" + (f" in {space.slug}" if space else "")
    description = "\n\n".join(dict.fromkeys(f"{mend.function_name}: {mend.description}" for mend in mends.values()))
    change_set = open_change_set(actor, trigger.organization, title, description)
    editable = Unit.objects.open_to(actor, Role.EDITOR).values("pk")
    failing = held_units(actor=actor, trigger=trigger, space=space).filter(pk__in=editable)
    runs = [
        run_into(
            actor=actor,
            change_set=change_set,
            invocations=[mend.invocation(each, arguments.get(each))],
            space=each.space or space,
            selection=Selection(" AND ".join(dict.fromkeys([held_term(trigger), held_term(each)]))),
            description=f"Mend {each.slug}",
        )
        for each, mend in mends.items()
        if (failing.filter(space=each.space) if each.space else failing).exists()
    ]
    if not runs:
        raise Conflict(f"There is nothing to mend: no unit that you can edit fails {trigger.slug}.")
    return runs[0]
