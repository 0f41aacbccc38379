"""Proposing texts by hand, and settling an item's conflicts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from functions.errors import EngineError
from functions.merge.conflicts import take_upstream
from units.access.queries.roles import require_in_space
from units.changesets.queries.sets import get_item, shown_conflicts, unit_of
from units.changesets.queries.whole_conflicts import WHOLE_UNIT
from units.changesets.services.checks import check_now, loaded_items
from units.changesets.services.drafts import Draft, draft_of, prepare_item, prepare_items
from units.changesets.services.items import put_items, remove_items, require_editor, require_open
from units.common import clean
from units.common.errors import Conflict, Forbidden, Invalid, NotFound
from units.common.records import naming
from units.lineage.services.conflicts import Choice
from units.models import Actor, ChangeSet, Item, ItemAction, Revision, RevisionSource, Role, Space, Unit
from units.runs.services.proposals import Proposer
from units.store.services.units import MOST_UNITS_AT_ONCE


@dataclass(frozen=True, kw_only=True)
class Edit:
    """One item as a person gives it. Without an action, it updates the unit if there is one, and else creates it."""

    space: Space
    slug: str
    action: str = ""
    text: str | None = None
    base_number: int | None = None  # by default the head
    description: str | None = None
    contributors: Collection[int] = ()  # besides the person
    # For a new unit. What is left out stays as its item has it.
    toolchain: str | None = None
    encoding: str | None = None
    display_name: str | None = None
    labels: Mapping[str, str] | None = None
    annotations: Mapping[str, str] | None = None
    target: str | None = None


def prepare_edits(actor: Actor, edits: Sequence[Edit]) -> list[Item]:
    """The items for a new change set. An Invalid has the `index` of the edit at fault."""
    if len(edits) > MOST_UNITS_AT_ONCE:
        raise Invalid(f"Give at most {MOST_UNITS_AT_ONCE:,} items at once, not {len(edits):,}.", field="Items")
    for space in {edit.space for edit in edits}:
        require_in_space(actor, space, Role.EDITOR)
    drafts: dict[tuple[Space, str], Draft] = {}
    items: list[Item] = []
    try:
        for edit in edits:
            if (edit.space, edit.slug) in drafts:
                raise Invalid(f"{edit.space.slug}/{edit.slug} is in the list twice.", field="Unit")
            drafts[edit.space, edit.slug] = _draft(edit, None)
        proposer = Proposer([draft.unit for draft in drafts.values()])
        items.extend(prepare_item(draft, proposer) for draft in drafts.values())
    except Invalid as error:
        error.index = len(drafts) if len(drafts) < len(edits) else len(items)
        raise
    return items


def edit_item(*, actor: Actor, change_set: ChangeSet, edit: Edit, seen: str | None = None) -> Item:
    """Add or replace an item, which settles its conflicts. `seen` is the item's digest as it was shown, or ""."""
    require_editor(actor, change_set, [edit.space])
    require_open(change_set)
    keys = change_set.items.filter(space=edit.space, slug=_slug(edit)).values_list("unit_key", flat=True)
    old = next(iter(loaded_items(change_set, list(keys))), None)
    [item] = prepare_items([_draft(edit, old)])
    if seen is None and old and old.unit_key == item.unit_key:
        seen = old.digest  # what it carries was read from that one
    put_items(actor, change_set, [item], seen=None if seen is None else {item.unit_key: seen})
    check_now(change_set)
    return get_item(actor=actor, change_set=change_set, space=edit.space, slug=item.slug)


def remove_item(*, actor: Actor, change_set: ChangeSet, item: Item) -> None:
    remove_items(actor, change_set, [item])
    check_now(change_set)


def settle_item(
    *, actor: Actor, change_set: ChangeSet, item: Item, choice: str, conflict_ids: Collection[str] | None = None
) -> Item:
    """Keep the item's side of these conflicts, by default all, or take the other side into its text."""
    require_editor(actor, change_set, [item.space])
    if choice not in Choice.values:
        raise Invalid("Choice must be Upstream or Local.", field="Choice")
    shown = shown_conflicts(actor=actor, items=[item])[item.unit_key]
    chosen = [each for each in shown if conflict_ids is None or each["ID"] in conflict_ids]
    if not chosen or (conflict_ids is not None and len(chosen) < len(set(conflict_ids))):
        raise NotFound("No such conflict.")
    settled = {each["ID"] for each in chosen}
    draft = replace(draft_of(item), conflicts=[each for each in item.conflicts if each["ID"] not in settled])
    for conflict in chosen:
        draft = _settled(draft, conflict, choice)
    put_items(actor, change_set, prepare_items([draft]), seen={item.unit_key: item.digest})
    check_now(change_set)
    return get_item(actor=actor, change_set=change_set, space=item.space, slug=item.slug)


def _settled(draft: Draft, conflict: Mapping[str, Any], choice: str) -> Draft:
    if draft.action == ItemAction.DELETE:
        kept = draft.base if choice == Choice.LOCAL else None
        return replace(draft, action=ItemAction.UPDATE, text=kept.text) if kept else draft
    if choice == Choice.LOCAL:
        return draft
    if conflict.get("UpstreamHidden"):
        raise Forbidden("Taking upstream's side needs an upstream that you can read.")
    if WHOLE_UNIT in conflict:
        text = conflict["Upstream"]
        return replace(draft, action=ItemAction.DELETE, annotations={}) if text is None else replace(draft, text=text)
    try:
        config = take_upstream(clean.config(draft.unit.toolchain, draft.text), conflict)  # type: ignore[arg-type]
    except EngineError as error:
        raise Conflict(f"That side cannot be taken: {error}. Edit the item, or keep its side.") from error
    return replace(draft, text=config.text)


def _slug(edit: Edit) -> str:
    try:
        return clean.slug(edit.slug)
    except Invalid as error:
        raise Invalid(str(error).replace("Slug", "Unit"), field="Unit") from None


def _draft(edit: Edit, old: Item | None) -> Draft:
    units = Unit.objects.undeleted().filter(space=edit.space, slug=_slug(edit))
    unit = units.select_related("head_revision", "space").first()
    is_new = edit.toolchain is not None or (old is not None and old.action == ItemAction.CREATE)
    action = edit.action or (ItemAction.CREATE if is_new and not unit else ItemAction.UPDATE)
    if (edit.text is None) != (action == ItemAction.DELETE) and edit.text != "":
        raise Invalid("Give Data, unless the Action is Delete.", field="Data")
    if action == ItemAction.CREATE:
        if unit:
            raise Conflict(f"Space {edit.space.slug} already has a unit named {edit.slug}.")
        unit = unit_of(old) if old and old.action == ItemAction.CREATE else Unit(space=edit.space, slug=edit.slug)
    elif unit is None:
        raise NotFound(f"No such unit: {edit.space.slug}/{edit.slug}. To create it, give its ToolchainType.")
    if unit.head_number:
        _require_unchanged(unit, edit)
    else:
        _set_fields(unit, edit)
    kept = old if old and old.unit_key == unit.pk and action != ItemAction.DELETE else None
    draft = draft_of(kept) if kept else Draft(unit=unit)
    draft = replace(draft, contributors={*draft.contributors, *edit.contributors})
    # An edited upgrade, clone or revert is still one, and still has its effects besides the text.
    if draft.source == RevisionSource.FUNCTION:
        draft = replace(draft, source=RevisionSource.EDIT, details={})
    if edit.description is not None:
        draft = replace(draft, description=clean.note(edit.description, "Description"))
    if edit.encoding and not unit.head_number:
        draft = replace(draft, encoding=clean.encoding(edit.encoding))
    return replace(draft, unit=unit, action=action, text=edit.text or "", base=_base(unit, edit), conflicts=())


def _base(unit: Unit, edit: Edit) -> Revision | None:
    if edit.base_number in (None, unit.head_number):
        return unit.head if unit.head_number else None
    if base := Revision.objects.filter(unit=unit.pk, number=edit.base_number).first():
        return base
    raise Invalid(f"{unit.slug} has no revision {edit.base_number}.", field="BaseRevisionNum")


def _set_fields(unit: Unit, edit: Edit) -> None:
    if not (edit.toolchain or unit.toolchain):
        raise Invalid("A new unit needs its ToolchainType.", field="ToolchainType")
    first = not unit.toolchain
    unit.toolchain = clean.toolchain(edit.toolchain or unit.toolchain)
    for name, value in naming(None, edit.display_name, edit.labels).items():
        setattr(unit, name, value)
    if edit.annotations is not None:
        unit.annotations = clean.annotations(edit.annotations)
    if edit.target is None and first:
        unit.target = clean.default_target_for(unit.space, unit.toolchain)
    elif slug := edit.target if edit.target is not None else unit.target and unit.target.slug:
        unit.target = clean.target_for(unit, slug)
    else:
        unit.target = None


def _require_unchanged(unit: Unit, edit: Edit) -> None:
    given = {
        "ToolchainType": (edit.toolchain, unit.toolchain),
        "DisplayName": (edit.display_name, unit.display_name),
        "Labels": (edit.labels, unit.labels),
        "Annotations": (edit.annotations, unit.annotations),
    }
    if edit.target is not None:
        given["Target"] = edit.target, unit.target.slug if unit.target else ""
    for name, (value, present) in given.items():
        if value not in (None, present):
            raise Invalid(f"{name} is only for a new unit. Change it on {unit.slug} itself.", field=name)
