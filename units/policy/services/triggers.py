"""Setting up triggers, and asking for checks."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import JSONField, Value
from django.utils import timezone

from functions.api import FunctionArgument, versioned_name
from functions.catalog import FUNCTIONS
from functions.engine.function import Function
from functions.errors import EngineError, InvocationError
from functions.limits import LIMITS
from functions.toolchains.table import get_toolchain
from units.access import audit
from units.access.queries.roles import require_in_organization, require_in_space
from units.common import clean
from units.common.errors import Conflict, Invalid, NotFound
from units.common.records import unique
from units.functions.queries import function_of, version_named
from units.models import Actor, Organization, Revision, Role, Run, Space, Trigger, TriggerEvent, Unit
from units.models.space import SpaceQuerySet
from units.models.sql import MapWithin
from units.models.unit import UnitQuerySet
from units.policy.queries.gate_rules import SUPERSEDED
from units.policy.queries.gates import gates_for
from units.policy.queries.trigger_runner import trigger_pipeline
from units.policy.services.checks import queue_check

# Changing one of these makes a new version, for which no revision has a result.
DEFINITION = ("event", "toolchain", "function_name", "function_version", "arguments", "where_resource", "space_labels")
DERIVED = ("mutating", "contextual")


def create_trigger(
    *,
    actor: Actor,
    organization: Organization,
    space: Space | None = None,
    slug: str,
    toolchain: str,
    function_name: str,
    function_version: int | None = None,
    arguments: Sequence[FunctionArgument] = (),
    event: str = TriggerEvent.MUTATION,
    where_resource: str = "",
    space_labels: Mapping[str, str] | None = None,
    description: str = "",
    warn: bool = False,
    disabled: bool = False,
) -> Trigger:
    """Add a trigger to a space, or else to the organization. The units it covers are gated until they are checked."""
    trigger = Trigger(
        organization=space.organization if space else organization,
        space=space,
        slug=slug,
        toolchain=toolchain,
        function_name=function_name,
        arguments=list(arguments),
        event=event,
        where_resource=where_resource,
        space_labels=space_labels or {},
        description=description,
        warn=warn,
        disabled=disabled,
    )
    _require_admin(actor, trigger)
    _choose_function(trigger, function_name, function_version)
    _clean(trigger)
    with unique(f"A trigger named {slug} already exists here."):
        _require_within_limit(trigger.organization.triggers.filter(space=space).count() + 1)
        trigger.save(force_insert=True)
        _audit(actor, "create", trigger, Event=trigger.event, FunctionName=versioned_name(trigger.invocation))
        _check_units(actor, trigger, join=True)
    return trigger


class TurnedOn(NamedTuple):
    triggers: list[Trigger]
    changed: list[str]  # their slugs
    run: Run | None


def prepare_triggers(actor: Actor, triggers: Sequence[Trigger]) -> None:
    """Refuse unsaved triggers as `create_trigger` would."""
    for trigger in triggers:
        _require_admin(actor, trigger)
        _clean(trigger)


@transaction.atomic
def turn_on(*, actor: Actor, wanted: Sequence[Trigger]) -> TurnedOn:
    """Store triggers that cover the same units, all or none, and check those units in one run.

    One that exists is enabled, and made a gate if a gate is wanted. None is redefined, or made less strict.
    """
    prepare_triggers(actor, wanted)
    Trigger.objects.bulk_create(wanted, ignore_conflicts=True)  # so that two requests at once both succeed
    present = wanted[0].organization.triggers.filter(space=wanted[0].space)
    _require_within_limit(present.count())
    locked = present.filter(slug__in=[each.slug for each in wanted]).select_for_update().order_by("pk")
    stored = {each.slug: each for each in locked}
    changed, unchecked = [], False
    for trigger in wanted:
        if (found := stored.get(trigger.slug)) is None:
            raise Conflict(f"{trigger.slug} was deleted just now. Try again.")
        if differing := [name for name in DEFINITION if getattr(found, name) != getattr(trigger, name)]:
            words = " and ".join(differing).replace("_", " ")
            raise Conflict(f"The trigger {found.slug} exists, and differs in its {words}. Edit it, or leave it out.")
        unchecked |= found == trigger or found.disabled
        if found == trigger:
            _audit(actor, "create", found, Event=found.event, FunctionName=found.function_name)
        elif not _tighten(actor, found, warn=trigger.warn):
            continue
        changed.append(found.slug)
    run = _check_units(actor, wanted[0]) if unchecked else None
    return TurnedOn([stored[each.slug] for each in wanted], changed, run)


def _tighten(actor: Actor, trigger: Trigger, *, warn: bool) -> bool:
    """Enable a locked trigger, and make it a gate unless a warning will do. Returns whether that changed it."""
    warn = warn and (trigger.warn or trigger.disabled)
    changed = [name for name, differs in (("Disabled", trigger.disabled), ("Warn", trigger.warn != warn)) if differs]
    if changed:
        trigger.version += trigger.disabled
        trigger.disabled, trigger.warn, trigger.updated_at = False, warn, timezone.now()
        trigger.save()
        _audit(actor, "update", trigger, Changed=changed)
    return bool(changed)


def update_trigger(*, actor: Actor, trigger: Trigger, **values: Any) -> Trigger:
    """Change the fields that are given, which are those of `create_trigger`.

    A saved function keeps its version, unless one is given.
    """
    _require_admin(actor, trigger)
    wanted = copy(trigger)
    function_name = values.pop("function_name", trigger.function_name)
    kept = trigger.invocation.get("FunctionVersion") if function_name == trigger.function_name else None
    number = values.pop("function_version", kept)
    if (function_name, number) != (trigger.function_name, kept):
        _choose_function(wanted, function_name, number)
    for name, value in values.items():
        setattr(wanted, name, value)
    # A trigger whose plug-in is gone can still be disabled or made a warning.
    redefining = any(getattr(wanted, name) != getattr(trigger, name) for name in DEFINITION)
    _clean(wanted, definition=redefining)
    # The definition was checked as a whole, so it is stored as a whole.
    names = {*values, *DEFINITION, *DERIVED} if redefining else values.keys() - DEFINITION
    with unique(f"A trigger named {wanted.slug} already exists here."):
        stored = _lock(trigger)
        changed = sorted(name for name in names if getattr(stored, name) != getattr(wanted, name))
        if not changed:
            return stored
        for name in changed:
            setattr(stored, name, getattr(wanted, name))
        renewed = any(name in (*DEFINITION, "disabled") for name in changed)
        stored.version += renewed
        stored.updated_at = timezone.now()
        stored.save()
        moved = {"FunctionName": versioned_name(stored.invocation)} if "function_version" in changed else {}
        _audit(actor, "update", stored, Changed=[name.title().replace("_", "") for name in changed], **moved)
        if renewed:
            _check_units(actor, stored, join=True)
    return stored


@transaction.atomic
def delete_trigger(*, actor: Actor, trigger: Trigger) -> None:
    """Remove the trigger with its results, which opens its gates."""
    _require_admin(actor, trigger)
    _lock(trigger).delete()
    _audit(actor, "delete", trigger)


@transaction.atomic
def check_trigger(*, actor: Actor, trigger: Trigger) -> Run:
    """Run the trigger again on every head where it has not passed, as after a check that was cancelled."""
    _require_admin(actor, trigger)
    trigger = _lock(trigger)
    run = _check_units(actor, trigger)
    if run is None:
        raise Conflict(f"There is nothing to check: {trigger.slug} is not a Mutation trigger in force on any unit.")
    trigger.results.filter(passed=False, revision__in=covered_units(trigger).values("head_revision")).delete()
    _audit(actor, "check", trigger, RunID=str(run.pk))
    return run


@transaction.atomic
def check_revision(*, actor: Actor, revision: Revision) -> Run:
    """Run each trigger that has not passed on this revision, be it the head or an earlier one."""
    unit = Unit.objects.undeleted().filter(pk=revision.unit_id)
    require_in_space(actor, revision.unit.space, Role.EDITOR)
    if not unit.lock():
        raise NotFound("No such unit.")
    if reason := gates_for(revision).closed.get(SUPERSEDED):
        raise Conflict(f"{reason} Check that one instead.")
    revision.trigger_results.filter(passed=False).delete()
    run = queue_check(actor, unit, number=revision.number)
    if run is None:
        raise Conflict(f"There is nothing to check: no trigger is in force on {revision.unit.slug}.")
    audit.record(actor, "revision.check", revision.unit, RevisionNum=revision.number, RunID=str(run.pk))
    return run


def _require_admin(actor: Actor, trigger: Trigger) -> None:
    if trigger.space:
        require_in_space(actor, trigger.space, Role.ADMIN)
    else:
        require_in_organization(actor, trigger.organization, Role.ADMIN)


def _require_within_limit(count: int) -> None:
    if count > LIMITS.invocations:
        raise Conflict(f"A space or an organization can have at most {LIMITS.invocations} triggers.")


def _lock(trigger: Trigger) -> Trigger:
    stored = Trigger.objects.filter(pk=trigger.pk).select_for_update().first()
    if stored is None:
        raise NotFound("No such trigger.")
    return stored


def _choose_function(trigger: Trigger, name: str, number: int | None) -> None:
    trigger.function_version = version = version_named(trigger.organization_id, name, number)
    trigger.function_name = version.name if version else name


def _clean(trigger: Trigger, *, definition: bool = True) -> None:
    clean.slug(trigger.slug)
    clean.note(trigger.description, "Description")
    if not definition:
        return
    clean.note(trigger.where_resource, "WhereResource")
    trigger.space_labels = clean.labels(trigger.space_labels, "SpaceLabels")
    if trigger.space_labels and trigger.space_id:
        raise Invalid("Only an organization's trigger can select spaces.", field="SpaceLabels")
    if trigger.event not in TriggerEvent.values:
        raise Invalid(f"Event must be one of: {', '.join(TriggerEvent.values)}.", field="Event")
    try:
        get_toolchain(trigger.toolchain)
    except EngineError as error:
        raise Invalid(str(error), field="ToolchainType") from error
    function = _checked_function(trigger)
    trigger.mutating = function.signature["Mutating"]
    trigger.contextual = function.depends_on_context(trigger.arguments)


def _checked_function(trigger: Trigger) -> Function:
    try:
        trigger_pipeline(trigger).check(trigger.toolchain)
    except InvocationError as error:
        fields = {"unknown function": "FunctionName", "WhereResource": "WhereResource"}
        field = next((name for start, name in fields.items() if error.reason.startswith(start)), "Arguments")
        raise Invalid(f"{error.function_name}: {error.reason}", field=field) from error
    function = function_of(trigger.function_version) if trigger.function_version else FUNCTIONS[trigger.function_name]
    if not (function.signature["Mutating"] or function.signature["Validating"]):
        raise Invalid(f"{function.name} only reads; a trigger must validate or mutate.", field="FunctionName")
    return function


def _spaces(trigger: Trigger) -> SpaceQuerySet:
    spaces = Space.objects.filter(organization=trigger.organization_id)
    return spaces.filter(pk=trigger.space_id) if trigger.space_id else spaces


def covered_units(trigger: Trigger) -> UnitQuerySet:
    selected = _spaces(trigger).filter(MapWithin(Value(trigger.space_labels, JSONField()), "labels"))
    return Unit.objects.filter(space__in=selected.values("pk"), toolchain=trigger.toolchain)


def _check_units(actor: Actor, trigger: Trigger, *, join: bool = False) -> Run | None:
    if trigger.disabled or trigger.event != TriggerEvent.MUTATION:
        return None
    _spaces(trigger).lock()  # waits for units that are being created, and for labels that are being changed
    return queue_check(actor, covered_units(trigger), join=join, settle=join)


def _audit(actor: Actor, verb: str, trigger: Trigger, **details: object) -> None:
    audit.record(actor, f"trigger.{verb}", trigger.space or trigger.organization, Slug=trigger.slug, **details)
