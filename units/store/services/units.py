"""Creating, changing, deleting and undeleting units. Their text is changed in `revisions`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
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
from units.models.bulk import encode_columns, insert_rows
from units.models.sql import AmongTexts
from units.store.services import records
from units.store.services.after_write import Write, follow
from units.store.services.orphans import require_not_live
from units.store.services.revisions import Change, StagedRevisions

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
    return StagedUnits(actor, space, [_first_change(space, new)]).store()[0]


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
    return StagedUnits(actor, space, list(changes.values())).store()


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


class StagedUnits:
    """The unsaved units of these changes, each with its first revision. Their rows are made before the transaction."""

    def __init__(
        self,
        actor: Actor,
        space: Space,
        changes: Sequence[Change],
        source: RevisionSource = RevisionSource.CREATE,
        follow_ups: Iterable[Sequence[Change]] = (),
    ) -> None:
        """Each of `follow_ups` is one further revision, by triggers, to some of the units."""
        self._space, self._units = space, [change.unit for change in changes]
        # In slug order, so that two overlapping lists cannot deadlock on the unique index.
        self._rows = sorted(self._units, key=lambda unit: unit.slug)
        self._columns = encode_columns(self._rows)
        layers = [(source, changes), *((RevisionSource.TRIGGER, each) for each in follow_ups)]
        self._revisions = StagedRevisions(actor, layers)

    def store(self) -> list[Unit]:
        space = self._space
        with unique(f"A unit with one of these slugs has just been created in {space.slug}."):
            taken = Unit.objects.undeleted().filter(AmongTexts("slug", (unit.slug for unit in self._rows)), space=space)
            if slugs := sorted(taken.values_list("slug", flat=True)):
                more = f" and {len(slugs) - 10} more" if len(slugs) > 10 else ""
                raise Conflict(f"Space {space.slug} already has a unit named {', '.join(slugs[:10])}{more}.")
            insert_rows(self._rows, self._columns)
            self._revisions.append()
        return self._units
