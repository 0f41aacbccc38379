"""What people decide about a live unit: adopting its drift, abandoning it, and going on after an interruption."""

from django.db import transaction

from functions.errors import EngineError
from functions.mutations.diff import diff
from units.access import audit
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.errors import Conflict
from units.delivery.drivers import desired, last_applied, open_driver, shares_state
from units.delivery.queries.targets import get_state
from units.delivery.services import states
from units.delivery.services.state_rows import StateRows
from units.models import Actor, RevisionSource, Role, Target, Unit
from units.policy.queries.rules import destroy_refusals
from units.policy.services.reassessment import mark_removed
from units.providers.errors import ProviderError
from units.store.queries.redacted_values import config_without_redacted, without_redacted
from units.store.services.orphans import require_at_rest
from units.store.services.revisions import Change, Saved, append_revisions


def adopt_drift(*, actor: Actor, unit: Unit) -> Saved:
    """Write the drift that the last refresh found on top of the head."""
    require_in_space(actor, unit.space, Role.EDITOR)
    head, text = unit.head, _adopted_text(unit)
    change = Change(
        unit=unit,
        base=head,
        text=text,
        encoding=head.encoding,
        description=f"Adopt live values from {unit.target}",
        mutations=diff(desired(head).config, clean.config(unit.toolchain, text)),
    )
    return append_revisions(actor=actor, changes=[change], source=RevisionSource.ADOPT)[0]


def why_not_adopt(unit: Unit) -> str:
    """Empty if adopting would change the head. It reads only what the last refresh stored."""
    try:
        return "Adopting would not change the text." if _adopted_text(unit) == unit.head.text else ""
    except Conflict as refusal:
        return str(refusal)


def _adopted_text(unit: Unit) -> str:
    stored, head, organization_id = get_state(unit), unit.head, unit.space.organization_id
    if not (unit.target and stored.drift):
        raise Conflict(f"{unit.slug} has no drift to adopt. Refresh it to look for some.")
    try:
        before, applied = desired(head).config, last_applied(stored)
        with open_driver(unit.target) as driver:
            text = driver.adopt(applied, states.state_in(stored), before)
        return config_without_redacted(organization_id, unit.toolchain, text, before=head.text)
    except (ProviderError, EngineError) as error:
        raise Conflict(without_redacted(organization_id, str(error))) from None


@transaction.atomic
def abandon(*, actor: Actor, unit: Unit) -> None:
    """Stop managing what is live, and leave it on the target. It needs neither the target nor the encryption key.

    A root module is abandoned whole. Its state stays with the target, for an export or until it is resumed.
    """
    require_in_space(actor, unit.space, Role.APPROVER)
    units = _together_with(unit, "abandon")
    live = [each for each in units if each.is_live]
    for refusal in destroy_refusals(actor, live, "abandon").values():
        raise Conflict(refusal)
    if unit.is_live and unit.target and shares_state(unit.target):
        Target.objects.filter(pk=unit.target.pk).update(abandoned=True)
    for each in units:
        audit.record(actor, "unit.abandon", each, RevisionNum=get_state(each).attempted_number)
    states.forget(*units)
    mark_removed(actor, [each.pk for each in live])


@transaction.atomic
def resume(*, actor: Actor, unit: Unit) -> None:
    """Record that someone has looked at what an interrupted run left, so that applies and destroys may go on.

    It also lets releases take an abandoned root module again.
    """
    require_in_space(actor, unit.space, Role.APPROVER)
    if unit.target:
        take_up(actor, unit.target)
    for each in _together_with(unit, "resume"):
        state = states.load_state(each)
        if state.pop("NeedsPerson", ""):
            rows = StateRows([each])
            rows.save(each, state)
            rows.outdate_plans(each)
            rows.write()
            audit.record(actor, "unit.resume", each)


def take_up(actor: Actor, target: Target) -> None:
    if Target.objects.filter(pk=target.pk, abandoned=True).update(abandoned=False):
        audit.record(actor, "target.take_up", target.space, Slug=target.slug)


def _together_with(unit: Unit, verb: str) -> list[Unit]:
    """The unit, and if it is live the others that share its state. All are locked, and none is being written."""
    shared = unit.is_live and shares_state(unit.target)
    units = Unit.objects.filter(target=unit.target) if shared else Unit.objects.filter(pk=unit.pk)
    require_at_rest(units, f"{verb} {unit.slug}")
    return [unit, *units.filter(is_live=True).exclude(pk=unit.pk)]
