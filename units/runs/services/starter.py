"""Previewing the starter set, and turning it on."""

from units.common import clean
from units.models import Actor, Organization, Role, Run, Space
from units.policy.queries.starter import StarterChoice, starter_triggers
from units.policy.services.triggers import TurnedOn, covered_units, prepare_triggers, turn_on
from units.runs.queries.starter import STARTER_PREVIEW_RUN
from units.runs.services.runs import start_run


def preview_starter_set(
    *, actor: Actor, organization: Organization, space: Space | None, choice: StarterChoice, idempotency_key: str = ""
) -> Run:
    """Queue the chosen checks on the units that they would cover. It stores no trigger, and closes no gate."""
    triggers = starter_triggers(choice, organization, space)
    prepare_triggers(actor, triggers)
    run = Run(
        organization=organization,
        space=space,
        **actor.as_fields(),
        needed_role=Role.ADMIN,
        kind=STARTER_PREVIEW_RUN,
        parameters=choice,
        dry_run=True,
        description="Preview the starter set",
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    return start_run(run, covered_units(triggers[0]).undeleted())


def turn_on_starter_set(
    *, actor: Actor, organization: Organization, space: Space | None, choice: StarterChoice
) -> TurnedOn:
    return turn_on(actor=actor, wanted=starter_triggers(choice, organization, space))
