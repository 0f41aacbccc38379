"""Managing targets, and choosing a unit's."""

from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from more_itertools import map_reduce

from units.access import audit
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.clean import provider_refusals, target_for
from units.common.errors import Invalid
from units.common.lookup import find
from units.common.outcomes import BulkOutcome
from units.common.records import naming, unique
from units.common.sealing import seal_credentials, unseal
from units.delivery.drivers import enabled_driver
from units.delivery.queries.repositories import local_repository
from units.delivery.services import states
from units.delivery.services.repositories import claim_repository
from units.models import Actor, Approval, Role, Space, Target, Unit, UnitState
from units.models.bulk import insert_rows
from units.models.unit import UnitQuerySet
from units.policy.services.reassessment import void
from units.providers.records import Json
from units.providers.registry import get_driver
from units.search.services.bulk import MatchedUnits, Reasons, act_in_chunks
from units.store.services.after_write import Write, follow
from units.store.services.orphans import being_written, require_not_live
from units.store.services.units import update_unit

LONGEST_DRIFT_INTERVAL = 366 * 24 * 3600


def create_target(
    *,
    actor: Actor,
    space: Space,
    slug: str,
    provider: str,
    config: Json | None = None,
    credentials: Json | None = None,
    display_name: str = "",
    drift_check_seconds: int = 0,
) -> Target:
    require_in_space(actor, space, Role.ADMIN)
    target = Target(space=space, provider=provider, author=actor.person)
    _describe(target, slug, display_name, drift_check_seconds)
    _connect(target, {} if config is None else config, {} if credentials is None else credentials)
    with unique(f"Space {space.slug} already has a target named {slug}."):
        _claim_repository(target)
        target.save(force_insert=True)
        audit.record(actor, "target.create", space, Slug=slug, Provider=provider)
    return target


def update_target(
    *,
    actor: Actor,
    target: Target,
    slug: str | None = None,
    config: Json | None = None,
    credentials: Json | None = None,
    display_name: str | None = None,
    drift_check_seconds: int | None = None,
) -> Target:
    """Change the fields that are given. Config and credentials are each replaced as a whole."""
    require_in_space(actor, target.space, Role.ADMIN)
    with unique(f"Space {target.space.slug} already has a target named {slug}."):
        target = _locked(target.space, pk=target.pk)
        units, old_config, old_interval = Unit.objects.filter(target=target), target.config, target.drift_check_seconds
        _describe(target, slug, display_name, drift_check_seconds)
        if config is not None or credentials is not None:
            _reconnect(target, config, credentials)
        units.lock()
        if _repointed(target, old_config):
            void(actor, Approval.stored.filter(revision__unit__in=units), "The target was pointed elsewhere.")
        if target.config != old_config:
            units.update(state_serial=F("state_serial") + 1)
        if target.drift_check_seconds != old_interval:
            UnitState.objects.filter(unit__in=units.filter(is_live=True)).update(refresh_due_at=timezone.now())
        target.author, target.updated_at = actor.person, timezone.now()
        target.save()
        changed = sorted(name for name in old_config | target.config if old_config.get(name) != target.config.get(name))
        details = {"Slug": target.slug, "Config": changed, "Credentials": credentials is not None}
        audit.record(actor, "target.update", target.space, **details)
    return target


@transaction.atomic
def delete_target(*, actor: Actor, target: Target) -> None:
    """Its units stay, without a target."""
    require_in_space(actor, target.space, Role.ADMIN)
    _locked(target.space, pk=target.pk)
    units = Unit.objects.filter(pk__in=list(target.units.values_list("pk", flat=True)))
    require_not_live(units, f"delete target {target.slug}")
    _move(actor, units, None)
    audit.record(actor, "target.delete", target.space, Slug=target.slug)
    target.delete()


@transaction.atomic
def set_target(*, actor: Actor, unit: Unit, slug: str) -> None:
    """An empty slug leaves the unit without a target."""
    require_in_space(actor, unit.space, Role.EDITOR)
    target = target_for(unit, slug) if slug else None
    units = Unit.objects.filter(pk=unit.pk)
    if target:
        _locked(unit.space, pk=target.pk)
    units.lock()
    present = units.get().target_id
    if present != (target.pk if target else None):
        if present:
            require_in_space(actor, unit.space, Role.APPROVER)
            require_not_live(units, f"retarget {unit.slug}")
        _move(actor, units, target)
    unit.refresh_from_db()


def set_targets(matched: MatchedUnits, *, slug: str) -> BulkOutcome:
    """`set_target` for many units. Each gets the target of that name in its own space."""
    actor = matched.actor
    clean.line(slug, "Target")

    def act(units: UnitQuerySet) -> Reasons:
        moving = units.exclude(target__slug=slug) if slug else units.exclude(target=None)
        found = list(moving.select_related("space"))
        leaving = moving.exclude(target=None)
        obstacles = {
            "Its resources are live. Destroy or abandon them first.": leaving.filter(is_live=True),
            "An apply or destroy is under way. Wait for it, or cancel it.": leaving.filter(being_written()),
            "Leaving a target needs the approver role in its space.": leaving.exclude(
                pk__in=leaving.open_to(actor, Role.APPROVER).values("pk")
            ),
        }
        reasons = {pk: reason for reason, held in obstacles.items() for pk in held.values_list("pk", flat=True)}
        for alike in map_reduce(found, lambda unit: (unit.space_id, unit.toolchain)).values():
            free = [unit.pk for unit in alike if unit.pk not in reasons]
            try:
                target = target_for(alike[0], slug) if slug else None
            except Invalid as error:
                reasons |= dict.fromkeys(free, str(error))
            else:
                _move(actor, Unit.objects.among(free), target)
        return reasons

    def lock_targets(units: UnitQuerySet) -> None:
        named = Target.objects.filter(slug=slug, space__in=units.values("space"))
        list(named.select_for_update(of=["self"]).order_by("pk").values_list("pk"))

    return act_in_chunks(matched, Role.EDITOR, act, before_locking=lock_targets)


@transaction.atomic
def update_unit_and_target(*, actor: Actor, unit: Unit, target: str | None = None, **fields: Any) -> Unit:
    """`set_target` and `update_unit`, both or neither."""
    if target is not None:
        set_target(actor=actor, unit=unit, slug=target)
    return update_unit(actor=actor, unit=unit, **fields)


def _move(actor: Actor, units: UnitQuerySet, target: Target | None) -> None:
    """An approval was given for the target that its unit had, so leaving a target voids it."""
    events = []
    for unit in units.select_related("space", "target"):
        voided = 0
        if unit.target:
            voided, _ = Approval.stored.filter(revision__unit=unit).delete()
            states.forget(unit)
        old, new = (each and each.slug for each in (unit.target, target))
        events.append(audit.event(actor, "unit.retarget", unit, From=old, To=new, VoidedApprovals=voided))
    insert_rows(events)
    units.update(target=target, updated_at=timezone.now())
    follow(Write(actor, updated=units))


def _locked(space: Space, **key: object) -> Target:
    """Targets are locked before their units."""
    return find(space.targets.select_for_update(of=["self"]), "target", **key)


def _describe(target: Target, slug: str | None, display_name: str | None, interval: int | None) -> None:
    for name, value in naming(slug, display_name, None).items():
        setattr(target, name, value)
    if interval is not None:
        target.drift_check_seconds = clean.count(interval, "DriftCheckSeconds", LONGEST_DRIFT_INTERVAL)


def _connect(target: Target, config: Json, credentials: Json) -> None:
    with provider_refusals("Provider"):
        target.config, credentials = enabled_driver(target.provider).validate(config, credentials)
    seal_credentials(target, credentials)


def _repointed(target: Target, old: Json) -> list[str]:
    """The changed fields that point the target at another cluster, account or repository."""
    fields = get_driver(target.provider).repointing_fields() if target.config != old else []
    return [name for name in fields if old.get(name) != target.config.get(name)]


def _reconnect(target: Target, config: Json | None, credentials: Json | None) -> None:
    old, kept = target.config, credentials is None
    given = unseal(target.sealed_credentials) if credentials is None else credentials
    _connect(target, old if config is None else config, given)
    if moved := ", ".join(_repointed(target, old)):
        require_not_live(Unit.objects.filter(target=target), f"change {moved} of target {target.slug}")
        if kept and target.credential_names:
            message = f"Changing {moved} points the target elsewhere, so give its Credentials again."
            raise Invalid(message, field="Credentials")
        _claim_repository(target)
        target.ledger = {}


def _claim_repository(target: Target) -> None:
    if path := local_repository(target):
        claim_repository(target.space.organization_id, path)
