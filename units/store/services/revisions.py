"""The one path by which a unit's text changes, and the edits by hand that use it."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from functions.api import ResourceMutation
from functions.errors import ParseError
from functions.model.config import Config
from functions.model.projection import project
from functions.mutations.saves import read_save
from functions.text.encoding import content_hash, decode, encode, is_guess, written_encoding
from functions.toolchains.redaction import REDACTED
from functions.toolchains.table import get_toolchain, parse_config
from units.access import audit
from units.access.queries.roles import closed_to, require_in_space
from units.common import clean
from units.common.errors import Invalid, NotFound, StaleHead
from units.models import Actor, AuditEvent, Ground, Projection, Revision, RevisionSource, Role, Run, Space, Unit
from units.models.base import ordered_id
from units.models.bulk import Columns, encode_columns, insert_rows, new_row
from units.models.errors import Damaged
from units.models.prepared import prepared
from units.models.run import COMMIT_RUN
from units.queue.staging import RedactionWatch
from units.store.queries.carried import carried_contributors
from units.store.queries.contributors import unapproved_contributors
from units.store.queries.projections import projection_of
from units.store.queries.revisions import get_revision
from units.store.services import projections
from units.store.services.after_write import BEFORE_WRITE, Write, follow
from units.store.services.packing import Keyframes, keyframes_for, pack_revisions

_QUICKER_TO_PARSE = 8000  # bytes; below this, a parse costs less than the query for a projection


@dataclass(kw_only=True, slots=True)
class Change:
    """New text for a unit, already parsed by the caller. `base` is the head it was made from; None for a new unit."""

    unit: Unit
    base: Revision | None
    text: str
    encoding: str  # empty for the base's
    mutations: Sequence[ResourceMutation]
    description: str = ""
    projection: str = ""
    details: Mapping[str, object] = field(default_factory=dict)
    revision_id: UUID = field(default_factory=ordered_id)
    contributors: Collection[int] = ()  # the IDs of users whose doing it holds, where only the caller can know
    author_id: int | None = None  # of a text that the actor only passes on. Then `contributors` are all there are.


class Saved(NamedTuple):
    """The unit's head after a write, and whether the write made it."""

    revision: Revision
    created: bool


@transaction.atomic
def append_revisions(
    *, actor: Actor, changes: Sequence[Change], source: RevisionSource, run: Run | None = None, checked: bool = False
) -> list[Saved]:
    """Write every change or none, with heads and audit rows, in a fixed number of queries.

    A base that is not the head raises StaleHead. Unchanged text makes no revision. A check by the units' triggers is
    queued, unless the caller has `checked` the text and stores the results itself. A trigger's follow-up keeps the
    author of its base, whatever role they hold by now, and is audited as the trigger's doing.
    """
    if not changes:
        return []
    layer = _Layer(actor, source, changes, run, checked)
    layer.admit()
    pack_revisions(layer.revisions, keyframes_for(layer.revisions))
    layer.store()
    return layer.saved


class StagedRevisions:
    """`append_revisions` in two steps, for a large write. The rows are made first, in memory and with no lock held.

    Each of the `layers` is what one call would take. A later change of the same unit is based on the earlier one.
    """

    def __init__(
        self,
        actor: Actor,
        layers: Iterable[tuple[RevisionSource, Sequence[Change]]],
        run: Run | None = None,
        checked: bool = False,
    ) -> None:
        self._layers: list[_Layer] = []
        heads: dict[UUID, Revision] = {}
        for source, changes in layers:
            based = [replace(each, base=heads[each.unit.pk]) if each.unit.pk in heads else each for each in changes]
            if based:
                self._layers.append(layer := _Layer(actor, source, based, run, checked))
                layer.encode()
                heads.update((revision.unit_id, revision) for revision in layer.revisions)
        self._revisions = [revision for layer in self._layers for revision in layer.revisions]
        self._redactions = RedactionWatch() if any(each.number > 1 for each in self._revisions) else None
        keyframes = keyframes_for(self._revisions)
        pack_revisions(self._revisions, keyframes)
        self._packed_against = hash(frozenset(keyframes.items()))
        for revision in self._revisions:  # Thousands may wait in memory, and nothing reads their bases again.
            revision.unit._state.fields_cache.pop("head_revision", None)

    def append(self) -> None:
        """In a transaction that any refusal ends. It checks and refuses as `append_revisions` does."""
        for layer in self._layers:
            layer.admit()
            # A redaction can change a keyframe, and what was packed against the old one could never be read.
            if layer is self._layers[0] and self._redactions and not self._redactions.saw_none():
                keyframes = self._locked_keyframes()
                if hash(frozenset(keyframes.items())) != self._packed_against:
                    pack_revisions(self._revisions, keyframes)
            layer.store()

    def _locked_keyframes(self) -> Keyframes:
        if others := {each.unit_id for each in self._revisions} - self._layers[0].bases.keys():
            Unit.objects.among(others).lock()
        return keyframes_for(self._revisions)


class _Layer:
    """The rows for one change each to some units. Making them reads nothing, so they hold while the bases do."""

    def __init__(
        self, actor: Actor, source: RevisionSource, changes: Sequence[Change], run: Run | None, checked: bool
    ) -> None:
        self.actor, self.source, self.run, self.checked = actor, source, run, checked
        self.bases = {change.unit.pk: (change.unit, change.base.number if change.base else 0) for change in changes}
        now = timezone.now()  # until it is stored
        self.saved = [_next_revision(actor, change, source, run, now) for change in changes]
        made = [(new, change) for change, (new, created) in zip(changes, self.saved, strict=True) if created]
        self.revisions = [revision for revision, _ in made]
        self.own = [revision for revision, change in made if not change.author_id]  # not only passed on
        self.projections: Iterable[Projection] = projections.projected(
            (revision, change.projection) for revision, change in made
        )
        writer = Actor(ground=Ground.TRIGGER) if source == RevisionSource.TRIGGER else actor
        of_run = {"RunID": str(run.pk)} if run else {}
        self.events = [_audit_event(writer, revision, of_run) for revision in self.revisions]
        self.revision_columns: Columns = {}
        self.event_columns: Columns = {}
        self.ahead: dict[Hashable, str] = {}

    def encode(self) -> None:
        self.revision_columns = encode_columns(self.revisions, but=("created_at", "contributions", "keyframe", "text"))
        self.event_columns = encode_columns(self.events, but=("created_at",))
        self.events = self.events[:1] * len(self.events)  # All that is still to come from them is the same time.
        for revision in self.revisions:
            del vars(revision)["mutations"]  # They are many times the size of their column, which a reader would load.
        if len(self.revisions) > settings.HEDGEROW_INTERACTIVE_UNITS:
            texts = [(each, row.resources) for each, row in zip(self.revisions, self.projections, strict=True)]
            for step in BEFORE_WRITE:
                self.ahead.update(step(texts))
        self.projections = projections.Compressed(self.projections)

    def admit(self) -> None:
        if self.source != RevisionSource.TRIGGER and self.actor != Actor(ground=Ground.POLICY):
            _require_editor(self.actor, [unit for unit, _ in self.bases.values()])
        _lock_and_check(self.bases)

    def store(self) -> None:
        revisions, now = self.revisions, timezone.now()
        _credit(self.own, self.source, self.run)
        for revision, event in zip(revisions, self.events, strict=True):
            revision.created_at = event.created_at = now
        insert_rows(revisions, self.revision_columns)
        projections.store(list(self.projections))
        successor = Revision.objects.filter(unit=OuterRef("pk"), number=OuterRef("head_number") + 1)
        Unit.objects.among(revision.unit_id for revision in revisions).update(
            head_revision=Subquery(successor.values("pk")), head_number=F("head_number") + 1, updated_at=now
        )
        insert_rows(self.events, self.event_columns)
        for revision in revisions:
            unit = revision.unit
            unit.head_revision, unit.head_number, unit.updated_at = revision, revision.number, now
        follow(Write(self.actor, revisions, self.checked, ahead=self.ahead))


def save_text(
    *,
    actor: Actor,
    unit: Unit,
    text: str,
    base_number: int | None,
    description: str = "",
    encoding: str | None = None,
    contributors: Collection[int] = (),
) -> Saved:
    """Save an edit of revision `base_number`; None overwrites whatever the head is. The encoding stays unless given."""
    return _save(actor, unit, text, encoding, base_number, description, RevisionSource.EDIT, contributors)


def restore_revision(
    *, actor: Actor, unit: Unit, number: int, base_number: int | None = None, description: str = ""
) -> Saved:
    """Make a new head with an earlier revision's text."""
    require_in_space(actor, unit.space, Role.EDITOR)
    try:
        earlier = get_revision(actor=actor, unit=unit, number=number)
    except NotFound as error:
        raise Invalid(f"{unit.slug} has no such revision.", field="RevisionNum") from error
    description = description or f"Restore revision {number}"
    writers = unapproved_contributors([(unit.pk, number)])[unit.pk]
    return _save(actor, unit, earlier.text, earlier.encoding, base_number, description, RevisionSource.RESTORE, writers)


def reread_head(*, actor: Actor, unit: Unit, encoding: str, base_number: int) -> Saved:
    """Make a new head by reading the head's bytes in another encoding. The bytes stay the same."""
    require_in_space(actor, unit.space, Role.EDITOR)
    head = _current_head(unit)
    if base_number != head.number:
        raise StaleHead(head)
    if written_encoding(head.text, head.encoding) != head.encoding:
        raise Invalid(
            f"The text holds characters that {head.encoding} lacks, so the file has become UTF-8. "
            "Restore a revision from before they were added, then correct its encoding."
        )
    try:
        text, name = decode(encode(head.text, head.encoding), clean.encoding(encoding))
    except ParseError as error:
        raise Invalid(str(error), field="encoding") from error
    return _save(actor, unit, text, name, base_number, f"Read as {name}", RevisionSource.EDIT)


def _save(
    actor: Actor,
    unit: Unit,
    text: str,
    encoding: str | None,
    base_number: int | None,
    description: str,
    source: RevisionSource,
    contributors: Collection[int] = (),
) -> Saved:
    require_in_space(actor, unit.space, Role.EDITOR)
    description = clean.note(description, "Description")
    head = _current_head(unit)
    if base_number not in (None, head.number):
        raise StaleHead(head)
    while True:
        # Parsing and diffing come before the transaction, so that a large unit holds up no other writer.
        projection, mutations = _read_against(head, unit.toolchain, text)
        change = Change(
            unit=unit,
            base=head,
            text=text,
            projection=projection,
            encoding=encoding or head.encoding,
            description=description,
            contributors=contributors,
            mutations=mutations,
        )
        try:
            return append_revisions(actor=actor, changes=[change], source=source)[0]
        except StaleHead as stale:
            if base_number is not None:
                raise
            head = stale.head


def _read_against(head: Revision, toolchain: str, text: str) -> tuple[str, list[ResourceMutation]]:
    """A new text's projection and mutations. Its trees, which are many times its size, do not outlive this call."""
    with clean.readable_data():
        config, mutations = parse_against(head, toolchain, text)
    return project(config), mutations


def parse_against(head: Revision, toolchain: str, text: str) -> tuple[Config, list[ResourceMutation]]:
    """A new text, and its mutations from the head's."""
    before = head.text if head.is_sound() else ""  # A damaged text must not keep a new one out.
    stored = projection_of(head) if before and head.size > _QUICKER_TO_PARSE else ""
    return read_save(get_toolchain(toolchain), before, stored, text)


def parse_stored(unit: Unit, revision: Revision) -> Config | None:
    try:
        return parse_config(unit.toolchain, revision.text)
    except (ParseError, Damaged):
        # It is damaged, or a limit was lowered since it was saved. The unit must stay editable, to be mended.
        return None


def _current_head(unit: Unit) -> Revision:
    [head] = _latest(unit.pk)
    head.unit = unit
    return head


@prepared
def _latest(unit_id: UUID) -> QuerySet[Revision]:
    return Revision.objects.filter(unit=unit_id).select_related("author").defer("mutations").order_by("-number")[:1]


@prepared
def locked_heads(unit_ids: list[UUID]) -> QuerySet[Unit, tuple[UUID, int]]:
    return Unit.objects.undeleted_among(unit_ids).locking()


def _require_editor(actor: Actor, units: Sequence[Unit]) -> None:
    for unit in closed_to(actor, units, Role.EDITOR):
        require_in_space(actor, unit.space, Role.EDITOR)


def _lock_and_check(bases: Mapping[UUID, tuple[Unit, int]]) -> None:
    # Lock the space of a new unit. Otherwise a trigger added at the same moment could miss it, and never check it.
    if growing := {unit.space_id for unit, number in bases.values() if not number}:
        Space.objects.filter(pk__in=growing).lock()
    heads = dict(locked_heads(list(bases)))
    for pk, (unit, number) in bases.items():
        if (head := heads.get(pk)) is None:
            raise NotFound("No such unit.")
        if head != number:
            raise StaleHead(_current_head(unit))


def _next_revision(actor: Actor, change: Change, source: RevisionSource, run: Run | None, now: datetime) -> Saved:
    encoding = change.encoding or (change.base.encoding if change.base else "utf-8")
    if change.base and changes_nothing(change.base, change.text, encoding):
        return Saved(change.base, created=False)
    revision = new_row(
        Revision,
        id=change.revision_id,
        created_at=now,
        details=dict(change.details),
        unit=change.unit,
        number=change.base.number + 1 if change.base else 1,
        text=change.text,
        encoding=encoding,
        size=len(change.text.encode()),
        content_hash=content_hash(change.text),
        redacted=REDACTED in change.text,
        author_id=change.base.author_id
        if source == RevisionSource.TRIGGER and change.base
        else change.author_id or actor.person.pk,
        source=source,
        description=change.description,
        mutations=list(change.mutations),
        run=run,
        change_set_id=run.change_set_id if run else None,
        contributions=change.contributors,
    )
    return Saved(revision, created=True)


def _credit(revisions: Sequence[Revision], source: RevisionSource, run: Run | None) -> None:
    """Complete the contributions. A follow-up's author is only its base's, so it adds nobody by that."""
    carried = carried_contributors(source, [(revision.unit, revision.details) for revision in revisions])
    previewer = run.origin.user_id if run and run.kind == COMMIT_RUN and run.origin else None
    for revision in revisions:
        writers = () if source == RevisionSource.TRIGGER else filter(None, [revision.author_id, previewer])
        revision.contributions = sorted({*revision.contributions, *writers, *carried.get(revision.unit_id, ())})


def changes_nothing(base: Revision, text: str, encoding: str) -> bool:
    """Whether the text and its bytes are the same. Confirming an encoding that was guessed counts as a change."""
    if not base.is_sound() or base.text != text or (is_guess(text, base.encoding) and not is_guess(text, encoding)):
        return False
    return base.encoding == encoding or encode(text, base.encoding) == encode(text, encoding)


def _audit_event(actor: Actor, revision: Revision, of_run: Mapping[str, str]) -> AuditEvent:
    action = "unit.create" if revision.number == 1 else "revision.create"
    return audit.event(actor, action, revision.unit, RevisionNum=revision.number, Source=revision.source, **of_run)
