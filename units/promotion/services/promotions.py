"""Asking for a promotion. `units.promotion.jobs.promote` does the work."""

from typing import TypedDict

from django.db import transaction

from units.access.queries.roles import require_in_space
from units.changesets.queries.sets import spaces_open_to
from units.common import clean
from units.common.errors import Conflict, Invalid
from units.models import Actor, Promotion, Release, Role, Run, Space
from units.models.actor import POLICY
from units.promotion.queries.differences import PROMOTE_RUN, Difference
from units.releases.queries.releases import live_release
from units.runs.services.runs import start_run


class PromoteParameters(TypedDict):
    UpstreamRelease: int


@transaction.atomic
def start_promotion(*, actor: Actor, space: Space, release_number: int | None = None, idempotency_key: str = "") -> Run:
    """Queue the bringing of a release of the space's upstream, by default the live one, into a change set."""
    release = _release(require_promoter(actor, space), release_number)
    run = Run(
        organization=space.organization,
        space=space,
        **actor.as_fields(),
        needed_role=Role.EDITOR if actor.user else Role.NONE,
        kind=PROMOTE_RUN,
        parameters=PromoteParameters(UpstreamRelease=release.number),
        # It leaves out the upstream's name, which not all who see this space may know.
        description=f"Promote release {release.number} to {space.slug}",
        idempotency_key=clean.line(idempotency_key, "Idempotency-Key"),
    )
    started = start_run(run, Difference(space, release).changed)
    Promotion.objects.get_or_create(run=started, defaults={"space": space, "release": release})
    return started


def require_promoter(actor: Actor, space: Space) -> Space:
    """The policy, or an editor who can read the upstream, which is returned."""
    if actor != POLICY:
        require_in_space(actor, space, Role.EDITOR)
    upstream = spaces_open_to(actor).filter(downstreams=space, deleted_at=None).first()
    if upstream is None:
        raise Conflict(f"Space {space.slug} has no upstream that you can read.")
    return upstream


def _release(upstream: Space, number: int | None) -> Release:
    if number is None:
        if live := live_release(upstream):
            return live
        raise Conflict(f"No release is live in {upstream.slug}. Release it there first.")
    release = upstream.releases.filter(number=number).first()
    if release is None:
        raise Invalid(f"Space {upstream.slug} has no release {number}.", field="Release")
    if release.live_at is None:
        raise Conflict(
            f"{release} of {upstream.slug} is {release.status}. Only one that has been live can be promoted."
        )
    return release
