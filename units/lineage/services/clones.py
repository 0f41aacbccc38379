"""Cloning units and spaces, all or none. Parsing and triggers come first, so that the transaction is short."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar
from uuid import UUID, uuid4

from django.utils import timezone

from functions.api import FunctionContext
from functions.errors import ParseError
from functions.model.config import Config
from functions.model.projection import project
from functions.mutations.diff import diff, of_changed_resources
from functions.toolchains.table import parse_config
from units.access import audit
from units.access.queries.roles import require_in_organization, require_in_space, role_in_space
from units.common import clean
from units.common.errors import Conflict, Invalid, NotFound
from units.common.records import naming, unique
from units.events.outbox import gathered
from units.lineage.services.links import queue_links
from units.lineage.services.upstreams import origin
from units.models import (
    Actor,
    ApprovalRule,
    AuditEvent,
    Fill,
    GroupSpaceRole,
    Link,
    RevisionSource,
    Role,
    Space,
    SpaceRole,
    Trigger,
    TriggerEvent,
    Unit,
)
from units.models.base import Record
from units.models.sql import AmongIds
from units.models.unit import UnitQuerySet
from units.policy.queries.context import function_contexts, unwritten_context
from units.policy.queries.trigger_runner import Triggered, TriggerRunner
from units.policy.queries.triggers import TriggersInForce
from units.queue.staging import large_transaction
from units.queue.whole import UNWATCHED, Watch
from units.store.services.pipelines import NO_POLICY, set_upstream
from units.store.services.revisions import Change
from units.store.services.units import StagedUnits

SLUG_TAKEN = "A space named {} already exists."

R = TypeVar("R", bound=Record)


@dataclass
class Clone:
    """An unsaved clone: its upstream's bytes, then what the clone triggers made of them."""

    source: Unit
    first: Change
    follow_ups: list[Change] = field(default_factory=list)

    @property
    def unit(self) -> Unit:
        return self.first.unit


def clone_unit(*, actor: Actor, unit: Unit, space: Space, slug: str) -> Unit:
    _require_rights(actor, unit.space, space)
    slug = clean.slug(slug)
    clones = prepare_clones(_sources(Unit.objects.filter(pk=unit.pk)), space, triggers_of=space, slug=slug)
    if not clones:
        raise NotFound("No such unit.")
    return _store(actor, space, clones, _stage(actor, space, clones))[0]


def clone_units(*, actor: Actor, source: Space, space: Space, watch: Watch = UNWATCHED) -> list[Unit]:
    """Clone every unit of `source` into an existing space, whose policy, triggers and roles stay as they are.

    If it has no upstream and the actor may set one, that is now `source`.
    """
    require_other_space(actor, source, space)
    clones = prepare_clones(_sources(Unit.objects.filter(space=source)), space, triggers_of=space, watch=watch)
    staged = _stage(actor, space, clones)
    with watch.storing() as outcome:
        _require_rights(actor, source, space)  # again, since preparing can take minutes
        outcome["SpaceID"] = str(space.pk)
        if not space.upstream_id and role_in_space(actor=actor, space=space) == Role.ADMIN:
            with suppress(Invalid):  # `source` lies downstream of it
                set_upstream(actor, space, source)
        return _store(actor, space, clones, staged)


def clone_space(
    *,
    actor: Actor,
    source: Space,
    slug: str,
    display_name: str = "",
    labels: Mapping[str, str] | None = None,
    watch: Watch = UNWATCHED,
) -> Space:
    """Make a space with the policy, rules, triggers and roles of `source`, and a clone of each of its units."""
    space = unsaved_space(actor, source, slug, display_name, labels)
    clones = prepare_clones(_sources(Unit.objects.filter(space=source)), space, triggers_of=source, watch=watch)
    staged = _stage(actor, space, clones)
    with watch.storing() as outcome, unique(SLUG_TAKEN.format(slug)):
        require_in_organization(actor, source.organization, Role.ADMIN)  # again, since preparing can take minutes
        space.save(force_insert=True)
        Trigger.objects.bulk_create(_copied(trigger, space=space) for trigger in source.triggers.all())
        SpaceRole.objects.bulk_create(
            SpaceRole(space=space, membership_id=override.membership_id, role=override.role)
            for override in source.role_overrides.all()
        )
        GroupSpaceRole.objects.bulk_create(
            GroupSpaceRole(space=space, group_id=given.group_id, role=given.role) for given in source.group_roles.all()
        )
        ApprovalRule.objects.bulk_create(
            _copied(rule, space=space, matched=True) for rule in source.approval_rules.all()
        )
        audit.record(actor, "space.clone", space, Slug=slug)
        _store(actor, space, clones, staged)
        outcome["SpaceID"] = str(space.pk)
    return space


def require_other_space(actor: Actor, source: Space, space: Space) -> None:
    _require_rights(actor, source, space)
    if source == space:
        raise Invalid("A space cannot be cloned into itself.", field="Space")


def unsaved_space(actor: Actor, source: Space, slug: str, display_name: str, labels: Mapping[str, str] | None) -> Space:
    """The space that the actor's clone of `source` would be."""
    require_in_space(actor, source, Role.VIEWER)
    require_in_organization(actor, source.organization, Role.ADMIN)
    own = {"upstream": source, "depth": source.depth + 1, "default_target": None, "held": False, **NO_POLICY}
    space = _copied(source, **naming(clean.slug(slug), display_name, labels), **own)
    if source.organization.spaces.undeleted().filter(slug=space.slug).exists():
        raise Conflict(SLUG_TAKEN.format(slug))
    return space


def _require_rights(actor: Actor, source: Space, space: Space) -> None:
    require_in_space(actor, source, Role.VIEWER)
    require_in_space(actor, space, Role.EDITOR)
    if source.organization_id != space.organization_id:
        raise NotFound("No such space.")


def _copied(record: R, **values: object) -> R:
    """An unsaved record with the same fields, whichever those are, apart from its identity and `values`."""
    made, now = copy(record), timezone.now()
    made._state.adding = True
    for name, value in {"id": uuid4(), "created_at": now, "updated_at": now, **values}.items():
        setattr(made, name, value)
    return made


def _sources(units: UnitQuerySet) -> list[Unit]:
    loaded = units.undeleted().select_related("space", "head_revision").defer("head_revision__mutations")
    return list(loaded.order_by("slug"))


def prepare_clones(
    sources: Sequence[Unit], space: Space, *, triggers_of: Space, slug: str = "", watch: Watch = UNWATCHED
) -> list[Clone]:
    """Each is of the revision that its source was loaded with as its `head`. A trigger's refusal is a Conflict."""
    before = TriggersInForce.on(sources, TriggerEvent.PRE_CLONE)
    after = TriggersInForce({(triggers_of.organization_id, triggers_of.pk)}, TriggerEvent.POST_CLONE)
    contexts, runner = function_contexts(sources), TriggerRunner(sources)

    def triggered(clone: Clone, triggers: Sequence[Trigger], config: Config, context: FunctionContext) -> Config:
        with watch.guarded():
            outcome = runner.run(triggers, config, context)
        if outcome.failures:
            reasons = "; ".join(f"{gate}: {reason}" for gate, reason in outcome.failures.items())
            raise Conflict(f"A {triggers[0].event} trigger refuses the clone of {clone.source.slug}. {reasons}")
        if outcome.mutators:
            clone.follow_ups.append(_follow_up(clone, triggers[0].event, outcome))
        return outcome.config

    clones = []
    for source in watch.each(sources):
        try:
            config = parse_config(source.toolchain, source.head.text)
        except ParseError as error:
            raise Conflict(f"{source.slug} cannot be cloned: {error}") from error
        clone = Clone(source, _first_change(source, config, space, slug or source.slug))
        runner.live_revisions.add_new(clone.unit)
        if triggers := before.of(source):
            config = triggered(clone, triggers, config, contexts[source.pk])
        if triggers := after.at(triggers_of.organization_id, triggers_of.pk, source.toolchain, space.labels):
            written = [clone.first, *clone.follow_ups]
            context = unwritten_context(clone.unit, config.text, len(written), str(written[-1].revision_id))
            triggered(clone, triggers, config, context)
        clones.append(clone)
    return clones


def _first_change(source: Unit, config: Config, space: Space, slug: str) -> Change:
    unit = Unit(
        space=space,
        slug=slug,
        display_name=source.display_name if slug == source.slug else "",
        toolchain=source.toolchain,
        labels=source.labels,
        annotations=source.annotations,
        target=clean.default_target_for(space, source.toolchain),
        upstream=source,
        upstream_revision_number=source.head_number,
    )
    return Change(
        unit=unit,
        base=None,
        text=source.head.text,
        encoding=source.head.encoding,
        mutations=diff(None, config),
        description=f"Clone upstream revision {source.head_number}",
        details=origin(source, source.head_number),
        projection=project(config),
    )


def _follow_up(clone: Clone, event: str, outcome: Triggered) -> Change:
    """The revision that clone triggers add. Staging bases it on the revision before it."""
    return Change(
        unit=clone.unit,
        base=None,
        text=outcome.config.text,
        encoding=clone.first.encoding,
        mutations=of_changed_resources(outcome.mutations),
        description=f"{event} triggers: {outcome.summary}",
        details=outcome.details,
        contributors=outcome.contributors,
        projection=project(outcome.config),
    )


def _stage(actor: Actor, space: Space, clones: Sequence[Clone]) -> StagedUnits:
    follow_ups = [[*filter(None, layer)] for layer in zip_longest(*(clone.follow_ups for clone in clones))]
    return StagedUnits(actor, space, [clone.first for clone in clones], RevisionSource.CLONE, follow_ups)


@large_transaction()
@gathered()
def _store(actor: Actor, space: Space, clones: Sequence[Clone], staged: StagedUnits) -> list[Unit]:
    units = staged.store()
    copy_links(actor, space, {clone.source.pk: clone.unit for clone in clones})
    return units


def copy_links(actor: Actor, space: Space, clones: Mapping[UUID, Unit]) -> None:
    """Give the clones their sources' links, made by the actor, and the record of what those wrote.

    A policy's copies keep their makers, whose rights each link goes on checking.
    No cycle can result, since nothing older links to a clone.
    """
    readable = (Unit.objects.open_to(actor) if actor.user else Unit.objects.all()).undeleted().values("pk")
    of_sources = AmongIds("unit", clones)
    links = list(Link.objects.filter(of_sources, to_unit__in=readable).select_related("unit", "to_unit"))
    counterparts = defaultdict(list)
    neighbours = Unit.objects.undeleted().filter(space=space, upstream__in={link.to_unit_id for link in links})
    for upstream_id, unit_id in neighbours.values_list("upstream", "pk"):
        counterparts[upstream_id].append(unit_id)
    token_id = actor.token.pk if actor.token and actor.is_confined else None
    copies: dict[UUID | None, Link] = {}
    for link in sorted(links, key=lambda each: each.created_at):
        if link.to_unit_id in clones:
            linked = [clones[link.to_unit_id].pk]
        elif link.to_unit.space_id == link.unit.space_id != space.pk:
            # Link to the clone of the linked unit. A link to the original would bring its changes in unreviewed.
            linked = counterparts[link.to_unit_id]
        else:
            linked = [link.to_unit_id]
        if len(linked) == 1:
            copies[link.pk] = Link(
                unit=clones[link.unit_id],
                to_unit_id=linked[0],
                maker=actor.user or link.maker,
                token_id=token_id if actor.user else link.token_id,
                kind=link.kind,
                source=link.source,
                destination=link.destination,
                written=link.written,
            )
    # Two of a source's links can end at the same clone. Store one link for both.
    distinct = {(made.unit_id, made.to_unit_id, str(made.destination)): made for made in copies.values()}
    copies = {pk: distinct[made.unit_id, made.to_unit_id, str(made.destination)] for pk, made in copies.items()}
    Link.objects.bulk_create(distinct.values())
    AuditEvent.objects.bulk_create(
        audit.event(actor, "link.create", made.unit, LinkID=str(made.pk)) for made in distinct.values()
    )
    Fill.objects.bulk_create(
        Fill(unit=clones[row.unit_id], link=copies.get(row.link_id), written=row.written)
        for row in Fill.objects.filter(of_sources).order_by("id")
    )
    queue_links({made.unit_id for made in copies.values()})
