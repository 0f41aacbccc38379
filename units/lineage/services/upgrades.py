"""Queueing upgrades of clones. `units.lineage.jobs.upgrade` does the merging."""

from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import Conflict
from units.lineage.queries.clones import NO_UPSTREAM
from units.models import Actor, Organization, Role, Run, Space, Unit
from units.runs.services.runs import start_run, units_in_scope
from units.search.queries.selection import EVERYTHING, Selection
from units.store.queries.upstreams import upgrade_available, upstream_readable

UPGRADE_RUN = "Upgrade"


def start_upgrade(
    *,
    actor: Actor,
    organization: Organization,
    space: Space | None = None,
    unit: Unit | None = None,
    selection: Selection = EVERYTHING,
    dry_run: bool = False,
    description: str = "",
    idempotency_key: str = "",
) -> Run:
    """Upgrade one clone, or else those selected that the actor can edit and whose upstream has moved on."""
    require_in_organization(actor, organization, Role.VIEWER)
    run = Run(
        organization=organization,
        space=unit.space if unit else space,
        unit=unit,
        **actor.as_fields(),
        needed_role=Role.EDITOR,
        kind=UPGRADE_RUN,
        parameters=selection.to_json(),
        dry_run=dry_run,
        description=clean.note(description, "Description") or "Upgrade from upstream",
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    units = units_in_scope(run).filter(upstream_readable(actor) if unit else upgrade_available(actor))
    if unit and not units.exists():
        raise Conflict(NO_UPSTREAM.format(unit.slug))
    return start_run(run, selection.apply(units, actor))
