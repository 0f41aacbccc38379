"""Finding a plan, and which of its parts someone can carry out now."""

from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import OuterRef, Subquery

from units.common.errors import Invalid, NotFound
from units.delivery.queries.targets import list_operations
from units.models import Actor, Operation, OperationKind, Organization, Revision, Role, Run, Space
from units.policy.queries.gates import Gates, load_gates
from units.runs.queries.runs import get_run, list_results


@dataclass
class Standing:
    """A plan's operations in the spaces that the actor can see, each in one list."""

    ready: list[Operation] = field(default_factory=list)
    failed: list[Operation] = field(default_factory=list)
    outdated: list[Operation] = field(default_factory=list)
    forbidden: list[Operation] = field(default_factory=list)
    gated: list[Operation] = field(default_factory=list)
    reasons: dict[UUID, str] = field(default_factory=dict)  # why a unit's successful plan is not ready, by unit ID
    checking: bool = False  # a closed gate waits for a check
    may_plan: bool = False  # the actor has the plan's role for one of its units

    @property
    def holding(self) -> list[Operation]:
        return [*self.ready, *self.forbidden, *self.gated]

    @property
    def left_out(self) -> int:
        return len(self.failed) + len(self.reasons)


def get_named_plan(*, actor: Actor, organization: Organization, plan_id: str) -> Run:
    """The run that a request gives as its Plan. The caller checks that it is a plan, and of the right kind."""
    try:
        return get_run(actor=actor, organization=organization, run_id=plan_id)
    except NotFound:
        raise Invalid("No such run.", field="Plan") from None


def standing_of(*, actor: Actor, plan: Run) -> Standing:
    """`plan` is a run of kind Plan, or the dry run of a destroy."""
    role, applies = Role(plan.needed_role), plan.kind == OperationKind.PLAN
    permitted = set(Space.objects.open_to(actor, role).values_list("pk", flat=True))
    succeeded = set(list_results(actor=actor, run=plan).filter(success=True).values_list("unit", flat=True))
    operations = list_operations(actor=actor, run=plan).prefetch_related(None).defer("sealed_shown")
    gates = _gates_by_unit(plan) if applies else {}
    standing = Standing()
    for each in operations:
        unit = each.unit
        standing.may_plan |= unit.space_id in permitted and not (unit.deleted_at or unit.space.deleted_at)
        if unit.pk not in succeeded:
            standing.failed.append(each)
        elif reason := _outdated(each, follows_head=applies and "RevisionNum" not in plan.parameters):
            standing.outdated.append(each)
            standing.reasons[unit.pk] = reason
        elif unit.space_id not in permitted:
            standing.forbidden.append(each)
            standing.reasons[unit.pk] = f"This needs the {role} role in {unit.space.slug}."
        elif applies and (closed := gates[unit.pk].closed):
            standing.gated.append(each)
            standing.reasons[unit.pk] = f"Revision {each.revision_number} has closed gates: {', '.join(closed)}."
            standing.checking |= gates[unit.pk].pending
        else:
            standing.ready.append(each)
    return standing


def _outdated(operation: Operation, *, follows_head: bool) -> str:
    unit = operation.unit
    if unit.deleted_at or unit.space.deleted_at:
        return "The unit has been deleted."
    if operation.outdated:
        return "It was carried out, or the target has changed since it was made."
    if follows_head and unit.head_number != operation.revision_number:
        return f"Revision {unit.head_number} has been saved since it was made."
    return ""


def _gates_by_unit(plan: Run) -> dict[UUID, Gates]:
    planned = Revision.objects.filter(unit=OuterRef("unit"), number=OuterRef("revision_number"))
    revisions = dict(plan.operations.annotate(revision=Subquery(planned.values("pk"))).values_list("unit", "revision"))
    gates = load_gates(list(revisions.values()))
    return {unit_id: gates[revision_id] for unit_id, revision_id in revisions.items()}
