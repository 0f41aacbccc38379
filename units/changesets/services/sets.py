"""Opening, renaming, closing and reopening change sets."""

from collections.abc import Iterator, Sequence
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from units.access.queries.roles import require_in_organization
from units.changesets.queries.gates import approvers_digest
from units.changesets.queries.sets import require_visible, spaces_open_to
from units.changesets.services.drafts import Draft, add_carried, as_item
from units.changesets.services.items import StagedItems, lock, lock_open, put_items, record, stage_items
from units.changesets.services.news import request_review
from units.common import clean
from units.common.errors import Conflict, Forbidden, Invalid
from units.events.outbox import gathered
from units.models import (
    Actor,
    ChangeSet,
    ChangeSetStatus,
    Item,
    Organization,
    RevisionSource,
    Role,
    Run,
    RunResult,
    Unit,
)
from units.models.related import attach
from units.models.sql import AmongIds
from units.policy.queries.context import context_digest
from units.policy.queries.triggers import TriggersInForce
from units.queue.batches import as_queued
from units.queue.staging import Group, Staging, basis_of_units, bytes_in, groups_of, large_transaction
from units.runs.services.changes import chosen_changes
from units.runs.services.proposals import Proposal


def open_change_set(
    actor: Actor,
    organization: Organization,
    title: str,
    description: str = "",
    items: Sequence[Item] = (),
    run: Run | None = None,
    exclude: Sequence[str] = (),
    exclude_groups: Sequence[str] = (),
    reverts: ChangeSet | None = None,
    pk: UUID | None = None,
    staged: StagedItems | None = None,
) -> ChangeSet:
    """With prepared `items`, or with the changes of the preview `run` but for the units and groups left out.

    A caller that is in a transaction can pass what `stage_items` gave for the `items` before that began.
    """
    _require_some_editor(actor, organization)
    title, description = _title(title), clean.note(description, "Description")
    chosen = chosen_changes(actor, run, exclude, exclude_groups) if run else RunResult.objects.none()
    pieces = _previewed(run, chosen) if run else ()
    staged = staged or stage_items(items)
    with large_transaction(), gathered():
        Organization.objects.select_for_update(no_key=True).filter(pk=organization.pk).values("pk").get()
        last = organization.change_sets.aggregate(last=Max("number"))["last"] or 0
        change_set = organization.change_sets.create(
            pk=pk or uuid4(),
            number=last + 1,
            title=title,
            description=description,
            reverts=reverts,
            **actor.as_fields(),
        )
        put_items(actor, change_set, items, staged=staged)
        for previewed, ready in pieces:
            add_carried(previewed)
            put_items(actor, change_set, previewed, staged=ready)
        record(actor, change_set, "create")
    return change_set


@transaction.atomic
def describe_change_set(
    *, actor: Actor, change_set: ChangeSet, title: str | None = None, description: str | None = None
) -> ChangeSet:
    """Change the fields that are given."""
    _require_keeper(actor, change_set)
    lock(change_set)
    values = {} if title is None else {"title": _title(title)}
    if description is not None:
        values["description"] = clean.note(description, "Description")
    if any(getattr(change_set, name) != value for name, value in values.items()):
        _store(actor, change_set, "update", **values)
    return change_set


@transaction.atomic
def close_change_set(*, actor: Actor, change_set: ChangeSet) -> ChangeSet:
    _require_keeper(actor, change_set)
    lock_open(change_set)
    _store(actor, change_set, "close", status=ChangeSetStatus.CLOSED)
    return change_set


@transaction.atomic
def reopen_change_set(*, actor: Actor, change_set: ChangeSet) -> ChangeSet:
    _require_keeper(actor, change_set)
    lock(change_set)
    if change_set.status != ChangeSetStatus.CLOSED:
        raise Conflict(f"Only a closed change set can be reopened, and this one is {change_set.status.lower()}.")
    _store(actor, change_set, "reopen", status=ChangeSetStatus.OPEN)
    request_review(actor, change_set, [space.pk for space in change_set.spaces.all()])
    return change_set


def may_keep(actor: Actor, change_set: ChangeSet) -> bool:
    """Whether the actor may rename, close or reopen it: its maker while an editor, or an editor of all its spaces."""
    editable = spaces_open_to(actor, Role.EDITOR).filter(organization=change_set.organization_id)
    if actor.made(change_set):
        return editable.exists()
    return editable.exists() and not change_set.spaces.exclude(pk__in=editable.values("pk")).exists()


def _require_keeper(actor: Actor, change_set: ChangeSet) -> None:
    require_visible(actor, change_set)
    if not may_keep(actor, change_set):
        raise Forbidden("This needs the editor role in all of the change set's spaces, or an editor who opened it.")


def _require_some_editor(actor: Actor, organization: Organization) -> None:
    if not spaces_open_to(actor, Role.EDITOR).filter(organization=organization, deleted_at=None).exists():
        require_in_organization(actor, organization, Role.EDITOR)


def _title(title: str) -> str:
    if not clean.line(title, "Title").strip():
        raise Invalid("Give the change set a title.", field="Title")
    return title


def _store(actor: Actor, change_set: ChangeSet, verb: str, **values: str) -> None:
    ChangeSet.objects.filter(pk=change_set.pk).update(updated_at=timezone.now(), **values)
    change_set.refresh_from_db(fields=["updated_at", *values])
    record(actor, change_set, verb)


def _previewed(preview: Run, results: QuerySet[RunResult]) -> Iterator[tuple[list[Item], StagedItems]]:
    """Stage the stored proposals as items, to be taken in the transaction. Units come in the order of their locks."""

    def of(unit_ids: Group) -> QuerySet[RunResult]:
        # A list of results leaves out the proposals, which would then be read one by one.
        whole = results.filter(AmongIds("unit", unit_ids)).select_related(None).defer(None)
        return whole.defer("outputs", "mutations")

    groups = groups_of(as_queued(Unit.objects.filter(pk__in=results.values("unit")), "pk"))
    staging = Staging(
        lambda group: _as_items(preview, of(group)),
        lambda group: [*basis_of_units(group), of(group).only("pk")],  # It says whether each upstream can be read.
    )
    staging.stage(groups, lambda group: bytes_in(of(group), "proposal"))
    return map(staging.take, groups)


def _as_items(preview: Run, results: QuerySet[RunResult]) -> tuple[list[Item], StagedItems]:
    """Nothing is run again."""
    if any(result.hides_upstream for result in results):
        raise Forbidden("This preview brings in an upstream that you cannot read.")
    units = Unit.objects.among(each.unit_id for each in results).select_related("head_revision")
    loaded = units.defer("head_revision__mutations").in_bulk()
    attach(loaded.values(), "space")
    in_force = TriggersInForce.on(loaded.values())
    items = [_from_result(preview, result, loaded[result.unit_id], in_force) for result in results]
    return items, stage_items(items)


def _from_result(preview: Run, result: RunResult, unit: Unit, in_force: TriggersInForce) -> Item:
    proposal = Proposal.from_json(result.proposal)
    base = unit.head if unit.head_number == result.base_number else unit.revisions.get(number=result.base_number)
    first = proposal.steps[0] if proposal.steps else None
    draft = Draft(
        unit=unit,
        text=base.text,
        source=first.source
        if first
        else preview.kind
        if preview.kind in RevisionSource.values
        else RevisionSource.FUNCTION,
        details=first.details if first else _origin(result),
        contributors=[preview.user_id] if preview.user_id else [],
        conflicts=result.conflicts,
        kind=preview.kind,
        extra=proposal.extra,
    )
    item = as_item(draft, base, proposal)
    item.diff, item.group, item.summary = result.diff, result.group, result.summary
    item.approvers_digest = approvers_digest(in_force.of(unit), [])
    # A redaction marks the result's digest, and the unit's labels may have changed since the triggers read them.
    same_context = not proposal.context or proposal.context == context_digest(unit)
    item.triggers_digest = proposal.digest if same_context and result.triggers_digest == proposal.digest else ""
    return item


def _origin(result: RunResult) -> dict[str, object]:
    """The details of an upgrade or a revert that was held back whole. They tell whose work a conflict holds."""
    if "New" in result.extra:
        return {"UpstreamRevisionNum": result.extra["New"]["Base"]}
    return {"RevertedRunID": str(result.run.origin_id)} if result.run.origin_id else {}
