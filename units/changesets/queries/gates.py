"""What keeps a change set from being merged. Like a revision's gates, these are derived and never stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from more_itertools import chunked

from functions.toolchains.redaction import REDACTED
from units.changesets.queries.digests import digest
from units.changesets.queries.sets import MOVED, has_hidden_spaces
from units.changesets.queries.standing import Part, parts_of
from units.common.errors import Conflict
from units.common.wording import gates_in_words, some_lines, some_names
from units.models import Actor, ChangeSet, ChangeSetStatus, Item, ItemAction, Trigger, Unit
from units.models.run import ACTIVE_STATUSES, MERGE_RUN, reaching
from units.policy.queries.gate_rules import APPROVALS, CHANGES_REQUESTED, CONFLICTS, REDACTION
from units.policy.queries.gates import GateReasons
from units.policy.queries.triggers import TriggersInForce
from units.queue.kinds import KINDS
from units.runs.queries.staleness import CHUNK_RESULTS
from units.store.services.orphans import being_written

CHECK_RUN = "ChangeSetCheck"
MOVED_HEADS, UNITS, WORKING, EMPTY, CLOSED, HIDDEN = "moved-heads", "units", "working", "empty", "closed", "hidden"

Reasons = Iterator[tuple[str, str]]  # each with its gate's name


class _Pending(str):
    """A reason that a worker will take away, or replace with a verdict."""

    __slots__ = ()


class Unmergeable(Conflict):
    def __init__(self, change_set: ChangeSet, gates: dict[str, str]) -> None:
        listed = gates_in_words(gates, "\n")
        super().__init__(f"Change set {change_set.number} has closed gates. {listed}")
        self.gates = gates


def gates_of(change_set: ChangeSet, actor: Actor, parts: Sequence[Part] | None = None) -> GateReasons:
    """Name to reason, naming only what the actor can see. Pass their `parts` if those are loaded already."""
    if change_set.status != ChangeSetStatus.OPEN:
        closed = change_set.status == ChangeSetStatus.CLOSED
        return GateReasons({CLOSED: "It is closed. Reopen it first."} if closed else {})
    parts = parts_of(change_set, actor) if parts is None else parts
    items = change_set.items.filter(space__in=[part.space.pk for part in parts])
    reasons = defaultdict(list)
    for found in (
        _of_the_whole(change_set, actor, parts),
        _of_reviews(parts),
        _of_triggers(change_set, parts),
        _of_items(items),
        _of_extras(items, actor),
    ):
        for name, reason in found:
            reasons[name].append(reason)
    gates = GateReasons({name: some_lines(each) for name, each in reasons.items()})
    gates.pending = [name for name, each in reasons.items() if all(isinstance(one, _Pending) for one in each)]
    return gates


def approvers_digest(triggers: Collection[Trigger], approvers: Sequence[str]) -> str:
    return digest(approvers) if any(each.contextual and not each.mutating for each in triggers) else ""


def unchecked(change_set: ChangeSet, parts: Collection[Part]) -> Iterator[tuple[list[Trigger], QuerySet[Item]]]:
    """The items that were checked under other triggers or approvers than today's, with the triggers that are due."""
    by_space = {part.space.pk: part for part in parts}
    in_force = TriggersInForce({(change_set.organization_id, pk) for pk in by_space})
    items = change_set.items.filter(space__in=by_space).exclude(action=ItemAction.DELETE)
    for lot in items.values("space", "toolchain", "triggers_digest", "approvers_digest").distinct():
        place = change_set.organization_id, lot["space"], lot["toolchain"]
        triggers = in_force.at(*place)
        if lot["triggers_digest"] != in_force.digest_at(*place):
            yield triggers, items.filter(**lot)
        elif lot["approvers_digest"] != approvers_digest(triggers, by_space[lot["space"]].fully_approved_by):
            yield [each for each in triggers if each.contextual and not each.mutating], items.filter(**lot)


def _of_the_whole(change_set: ChangeSet, actor: Actor, parts: Sequence[Part]) -> Reasons:
    if has_hidden_spaces(actor=actor, change_set=change_set):
        yield HIDDEN, "It also changes what you cannot see, so someone else has to merge it."
    elif not parts:
        yield EMPTY, "It has no items."
    writing = change_set.runs.filter(status__in=ACTIVE_STATUSES, dry_run=False).exclude(kind__in=[MERGE_RUN, CHECK_RUN])
    if writing.filter(reaching([part.space.pk for part in parts]) | Q(user=actor.user)).exists():
        yield WORKING, _Pending("A run is still writing into it.")


def _of_reviews(parts: Sequence[Part]) -> Reasons:
    for part in parts:
        space, given = part.space, len(part.fully_approved_by)
        if part.missing:
            own = "".join(f" {name} contributed, and cannot approve their own part." for name in part.co_authors[:1])
            yield APPROVALS, f"{space.slug} has {given} of {space.required_approvals} required approvals.{own}"
        for need in part.needs:
            reason = f"{space.slug}: {need.reason}"
            yield need.rule.gate_name, _Pending(reason) if need.pending else reason
        for each in part.requests:
            said = f": {each.comment}" if each.comment else "."
            yield CHANGES_REQUESTED, f"{each.user.username} requested changes in {space.slug}{said}"


def _of_triggers(change_set: ChangeSet, parts: Sequence[Part]) -> Reasons:
    failed = change_set.items.filter(space__in=[part.space.pk for part in parts], passed=False)
    for triggers, items in unchecked(change_set, parts):
        failed, names = failed.exclude(pk__in=items.values("pk")), _named(items)
        # Where the last trigger has gone, the text may still hold what it wrote.
        for gate in [each.gate_name for each in triggers if not each.warn] or ["checks"]:
            yield gate, _Pending(f"The check is pending for {names}.")
    rows = failed.order_by("space__slug", "slug").values_list("space__slug", "slug", "trigger_results")
    stopped = defaultdict(list)
    for space, slug, findings in rows:
        for each in findings:
            if not (each["Passed"] or each["Warn"]):
                stopped[each["Gate"], each["Reason"]].append(f"{space}/{slug}")
    for (gate, reason), units in stopped.items():
        yield gate, f"{some_names(units)}: {reason}"


def _of_items(items: QuerySet[Item]) -> Reasons:
    creating = Q(action=ItemAction.CREATE)
    namesake = Unit.objects.filter(space=OuterRef("space"), slug=OuterRef("slug"), deleted_at=None)
    in_use = Unit.objects.filter(being_written(), pk=OuterRef("unit"))
    rules = [
        (CONFLICTS, Q(conflicted=True), "Conflicts are open in {}. Take a side, or edit the item."),
        (MOVED_HEADS, MOVED, "The head of {} has moved. Update the change set."),
        (REDACTION, Q(redacted=True), f"The text of {{}} holds {REDACTED} in place of a real value."),
        (UNITS, Q(space__deleted_at__isnull=False), "The space of {} was deleted. Remove the item."),
        (UNITS, ~creating & Q(unit__deleted_at__isnull=False), "{} was deleted. Remove the item."),
        (UNITS, creating & Q(Exists(namesake)), "{} exists by now. Remove the item, and propose the text again."),
        (UNITS, creating & Q(unit__isnull=False, unit__deleted_at=None), "{} is back already. Remove the item."),
        (UNITS, Q(Exists(in_use), action=ItemAction.DELETE), "An apply or destroy of {} is under way."),
    ]
    if not items.filter(Q(*(condition for _, condition, _ in rules), _connector=Q.OR)).exists():
        return
    for gate, condition, reason in rules:
        if names := _named(items.filter(condition)):
            yield gate, reason.format(names)


def _of_extras(items: QuerySet[Item], actor: Actor) -> Reasons:
    """What the kind of run behind an item has against storing its effects besides text."""
    with_extras = items.exclude(kind="").exclude(unit=None)
    for kind in with_extras.values_list("kind", flat=True).distinct():
        if obstacles := KINDS[kind].commit_obstacles:
            rows = with_extras.filter(kind=kind).values_list("unit", "space__slug", "slug", "extra")
            for chunk in chunked(rows, CHUNK_RESULTS):
                found: dict[UUID, str] = obstacles(actor, {pk: extra for pk, _, _, extra in chunk})
                yield from ((UNITS, f"{space}/{slug}: {found[pk]}.") for pk, space, slug, _ in chunk if pk in found)


def _named(items: QuerySet[Item]) -> str:
    return some_names(sorted(f"{space}/{slug}" for space, slug in items.values_list("space__slug", "slug")))
