"""Creating, changing, deleting and undeleting units. Their text is changed in `revisions`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from functions.model.projection import project
from functions.mutations.diff import diff
from units.access.queries.roles import require_in_space
from units.common import clean
from units.common.clean import target_for
from units.common.errors import Conflict, Invalid
from units.common.records import naming, unique
from units.models import Actor, RevisionSource, Role, Space, Unit
from units.store.services import records
from units.store.services.after_write import Write, follow
from units.store.services.orphans import require_not_live
from units.store.services.revisions import Change, append_revisions

MOST_UNITS_AT_ONCE = 1000


@dataclass(frozen=True, kw_only=True)
class NewUnit:
    slug: str
    toolchain: str
    text: str
    encoding: str = "utf-8"
    display_name: str = ""
    description: str = ""
    target: str | None = None  # None for the space's default, and empty for no target
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    contributors: Collection[int] = ()  # besides whoever creates it


def create_unit(*, actor: Actor, space: Space, new: NewUnit) -> Unit:
    require_in_space(actor, space, Role.EDITOR)
    return store_new_units(actor, space, [_first_change(space, new)])[0]


def create_units(*, actor: Actor, space: Space, new: Sequence[NewUnit]) -> list[Unit]:
    """Create all of the units or none. An Invalid has the `index` of the one at fault."""
    require_in_space(actor, space, Role.EDITOR)
    if not 1 <= len(new) <= MOST_UNITS_AT_ONCE:
        raise Invalid(f"Give from 1 to {MOST_UNITS_AT_ONCE:,} units at once, not {len(new):,}.")
    changes: dict[str, Change] = {}
    for index, item in enumerate(new):
        try:
            change = _first_change(space, item)
        except Invalid as error:
            error.index = index
            raise
        if changes.setdefault(item.slug, change) is not change:
            raise Invalid(f"The slug {item.slug} is in the list twice.", field="Slug", index=index)
    return store_new_units(actor, space, list(changes.values()))


def update_unit(
    *,
    actor: Actor,
    unit: Unit,
    slug: str | None = None,
    display_name: str | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
) -> Unit:
    """Change the fields that are given. Labels and annotations are replaced as a whole."""
    require_in_space(actor, unit.space, Role.EDITOR)
    values = naming(slug, display_name, labels)
    if annotations is not None:
        values["annotations"] = clean.annotations(annotations)
    with transaction.atomic():
        if records.update(actor, unit, values):
            follow(Write(actor, updated=Unit.objects.filter(pk=unit.pk)))
    return unit


def delete_unit(*, actor: Actor, unit: Unit) -> None:
    """Hide the unit and free its slug. Its history is kept."""
    require_in_space(actor, unit.space, Role.EDITOR)
    with transaction.atomic():
        require_not_live(Unit.objects.filter(pk=unit.pk), f"delete {unit.slug}")
        records.delete(actor, unit)


def undelete_unit(*, actor: Actor, unit: Unit, slug: str | None = None) -> Unit:
    """Bring the unit back, under a new slug if one is given."""
    require_in_space(actor, unit.space, Role.EDITOR)
    with transaction.atomic():
        records.undelete(actor, unit, slug)
        follow(Write(actor, undeleted=Unit.objects.filter(pk=unit.pk)))
    return unit


def _first_change(space: Space, new: NewUnit) -> Change:
    unit = Unit(
        space=space,
        toolchain=new.toolchain,
        annotations=clean.annotations(new.annotations),
        **naming(clean.slug(new.slug), new.display_name, new.labels),
    )
    config = clean.config(new.toolchain, new.text)
    if new.target is None:
        unit.target = clean.default_target_for(space, new.toolchain)
    elif new.target:
        unit.target = target_for(unit, new.target)
    return Change(
        unit=unit,
        base=None,
        text=new.text,
        encoding=new.encoding,
        description=clean.note(new.description, "Description"),
        mutations=diff(None, config),
        contributors=new.contributors,
        projection=project(config),
    )


def store_new_units(
    actor: Actor, space: Space, changes: Sequence[Change], source: RevisionSource = RevisionSource.CREATE
) -> list[Unit]:
    """Store the unsaved units of these changes, each with its first revision."""
    units = [change.unit for change in changes]
    with unique(f"A unit with one of these slugs has just been created in {space.slug}."):
        taken = Unit.objects.undeleted().filter(space=space, slug__in=[unit.slug for unit in units])
        if slugs := sorted(taken.values_list("slug", flat=True)):
            more = f" and {len(slugs) - 10} more" if len(slugs) > 10 else ""
            raise Conflict(f"Space {space.slug} already has a unit named {', '.join(slugs[:10])}{more}.")
        # In slug order, so that two overlapping lists cannot deadlock on the unique index.
        Unit.objects.bulk_create(sorted(units, key=lambda unit: unit.slug))
        append_revisions(actor=actor, changes=changes, source=source)
    return units
