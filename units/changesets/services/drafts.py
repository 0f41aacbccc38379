"""Making items of proposed texts, with the triggers run as in a preview. Nothing here writes."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from functions.deadline import overdue
from functions.model.config import Config
from functions.mutations.diff import diff
from functions.text.diff import unified_diff
from functions.toolchains.redaction import REDACTED
from units.changesets.queries.digests import digest
from units.changesets.queries.gates import approvers_digest
from units.changesets.queries.sets import unit_of
from units.common import clean
from units.models import Item, ItemAction, Revision, RevisionSource, Unit
from units.policy.queries.trigger_runner import Finding
from units.runs.services.grouping import group_of
from units.runs.services.proposals import Proposal, Proposer
from units.store.files.names import PATH_ANNOTATION
from units.store.queries.carried import carried_contributors
from units.store.services.revisions import parse_stored

_SUMMARIES = {ItemAction.CREATE: "create the unit", ItemAction.DELETE: "delete the unit"}


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A change to propose. The unit of a Create is unsaved, with all its fields set, or is a deleted one."""

    unit: Unit
    action: str = ItemAction.UPDATE
    text: str = ""
    base: Revision | None = None  # by default the unit's head
    encoding: str = ""  # by default the base's
    source: str = RevisionSource.EDIT
    description: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    # Besides whoever puts the item, and those whom an upgrade, a clone or a revert carries by its details.
    contributors: Collection[int] = ()
    author_id: int | None = None  # by default whoever puts the item, or else one of the contributors
    conflicts: Sequence[Mapping[str, Any]] = ()  # of `functions.merge`; `text` has their Local side
    kind: str = ""  # the kind of run whose `commit_obstacles` and `on_commit` take `extra`
    extra: Mapping[str, Any] = field(default_factory=dict)
    annotations: Mapping[str, str | None] = field(default_factory=dict)  # to set on a unit that exists; None removes


def prepare_items(drafts: Sequence[Draft]) -> list[Item]:
    """Unsaved items for `put_items`. This is the slow part, so call it outside any transaction."""
    proposer = Proposer([draft.unit for draft in drafts])
    items = [prepare_item(draft, proposer) for draft in drafts]
    add_carried(items)
    return items


def prepare_item(draft: Draft, proposer: Proposer) -> Item:
    """Raises Invalid if the text does not parse."""
    unit = copy(draft.unit)
    unit.annotations = annotated(unit, draft.annotations)
    base = draft.base or (unit.head if unit.head_number else None)
    if base:
        unit.head_revision, unit.head_number = base, base.number
    if draft.action == ItemAction.DELETE:
        return _described(as_item(draft, base, Proposal()), base)
    config, before = clean.config(unit.toolchain, draft.text), parse_stored(unit, base) if base else None
    source = RevisionSource(draft.source)
    # One diff cannot tell several functions' work apart. Blame names them all for an index that is none of theirs.
    functions = len(draft.details.get("Functions", ()))
    proposal = proposer.propose(
        unit,
        config,
        source=RevisionSource.CREATE if source == RevisionSource.EDIT and not base else source,
        description=draft.description,
        mutations=diff(before, config, functions if functions > 1 else 0),
        details=draft.details,
    )
    item = as_item(draft, base, proposal)
    item.approvers_digest = approvers_digest(proposer.triggers.of(unit), [])
    if overdue():  # the request's deadline has cut the triggers off, so a worker runs them again
        item.triggers_digest = ""
    return _described(item, base, before, proposal.config)


def as_item(draft: Draft, base: Revision | None, proposal: Proposal) -> Item:
    """An item that lacks only its diff and its group."""
    unit, deleting = draft.unit, draft.action == ItemAction.DELETE
    text = "" if deleting else proposal.steps[-1].text if proposal.steps else draft.text
    side = "Revert" if draft.source == RevisionSource.REVERT else "Upstream"
    conflicts = [{"ID": str(uuid4()), "From": side, **each} for each in draft.conflicts]
    item = Item(
        space=unit.space,
        unit=unit if base else None,
        unit_key=unit.pk,
        toolchain=unit.toolchain,
        action=draft.action,
        base_id=base.pk if base else None,
        base_number=base.number if base else 0,
        author_id=draft.author_id,
        source=draft.source,
        encoding=draft.encoding or (base.encoding if base else "utf-8"),
        text=text,
        text_digest=digest(text),
        redacted=REDACTED in text,
        triggers_digest=proposal.digest,
        contributors=sorted({*draft.contributors, *(pk for step in proposal.steps for pk in step.contributors)}),
        description=draft.description,
        details=dict(draft.details),
        conflicts=conflicts,
        conflicted=bool(conflicts),
        kind=draft.kind if draft.extra else "",
        extra=_without_conflicts(draft.extra),
        proposal=replace(proposal, trigger_results=[], extra={}).to_json(),
    )
    set_findings(item, proposal.trigger_results)
    set_record(item, unit, draft.annotations)
    return item


def set_findings(item: Item, findings: Sequence[Finding]) -> None:
    item.trigger_results = list(findings)
    item.passed = all(each["Passed"] or each["Warn"] for each in findings) if findings else None


def annotated(unit: Unit, annotations: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**unit.annotations, **annotations}.items() if value is not None}


def set_record(item: Item, unit: Unit, annotations: Mapping[str, str | None]) -> None:
    """The record as it will be, once the item has set these annotations."""
    item.slug, item.target_id = unit.slug, unit.target_id
    item.record = {
        "display_name": unit.display_name,
        "labels": unit.labels,
        "annotations": annotated(unit, annotations),
    }
    if annotations and item.base_number:
        changes = {name: {"From": unit.annotations.get(name), "To": value} for name, value in annotations.items()}
        item.record["changes"] = changes
    if not item.base_number:
        item.record |= {
            "upstream_id": unit.upstream_id and str(unit.upstream_id),
            "upstream_revision_number": unit.upstream_revision_number,
            "upstream_pins": unit.upstream_pins,
        }


def add_carried(items: Sequence[Item]) -> None:
    """Add those whose work an upgrade, a clone or a revert brings in, as writing its revision would."""
    for source in {item.source for item in items}:
        alike = [item for item in items if item.source == source and item.details]
        carried = carried_contributors(RevisionSource(source), [(unit_of(item), item.details) for item in alike])
        for item in alike:
            item.contributors = sorted({*item.contributors, *carried.get(item.unit_key, ())})


def draft_of(item: Item) -> Draft:
    """The item as a draft to change, with all that it carries."""
    return Draft(
        unit=unit_of(item),
        action=item.action,
        text=item.text,
        base=item.base,
        encoding=item.encoding,
        source=item.source,
        description=item.description,
        details=item.details,
        contributors=item.contributors,
        conflicts=item.conflicts,
        kind=item.kind,
        extra=item.extra,
        annotations=item.new_annotations,
    )


def _described(item: Item, base: Revision | None, before: Config | None = None, after: Config | None = None) -> Item:
    old = base.text if base and item.action != ItemAction.CREATE else ""
    item.diff = unified_diff(old, item.text, old_name=f"a/{item.full_name}", new_name=f"b/{item.full_name}")
    if item.action in _SUMMARIES:
        item.group, item.summary = digest([item.action, item.text_digest])[:32], _SUMMARIES[ItemAction(item.action)]
    elif before and after:
        item.group, item.summary = group_of(before, after)
    elif item.annotation_changes:
        item.summary = "move the file" if PATH_ANNOTATION in item.annotation_changes else "change the file's mode"
        item.group = digest(item.summary)[:32]
    return item


def _without_conflicts(extra: Mapping[str, Any]) -> dict[str, Any]:
    """An upgrade or a revert would open its conflicts on the unit. Here they are settled before the merge."""
    kept = {name: value for name, value in extra.items() if name != "Opens"}
    return kept | {"New": {**kept["New"], "Conflicts": []}} if "New" in kept else kept
