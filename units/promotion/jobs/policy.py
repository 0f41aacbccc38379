"""The policies Automatic and AutoRelease. They ask for what a person would, and so meet the same gates."""

import logging

from django.db import transaction
from django.db.models import Q

from units.changesets.queries.digests import digest_of
from units.changesets.services.merges import merge_change_set
from units.common.errors import DomainError
from units.models import ChangeSet, Space
from units.models.actor import POLICY
from units.promotion.queries.steps import Next, Step, next_steps
from units.promotion.services.promotions import start_promotion
from units.releases.queries.releases import live_release
from units.releases.services.applying import apply_release
from units.releases.services.planning import plan_release

logger = logging.getLogger(__name__)


def follow_policies() -> None:
    """Any number of sweepers may call this at once: each decides again under the space's lock."""
    spaces = Space.objects.undeleted().filter(Q(automatic=True) | Q(auto_release=True), held=False)
    spaces = spaces.select_related("organization", "upstream")
    for seen in spaces.order_by("depth"):
        try:
            if _due(seen):
                with transaction.atomic():
                    Space.objects.filter(pk=seen.pk).lock()
                    if (space := spaces.filter(pk=seen.pk).first()) and (step := _due(space)):
                        _take(space, step)
        except DomainError:  # A gate has just closed. The stage says which.
            logger.info("The policy of space %s was refused its step.", seen.pk)
        except Exception:  # One space must not hold up all the others.
            logger.exception("The policy of space %s failed; it will be tried again.", seen.pk)


def _due(space: Space) -> Next | None:
    upstream = space.upstream if space.upstream and not space.upstream.deleted_at else None
    steps = next_steps(POLICY, space, live_release(space), live_release(upstream) if upstream else None)
    return next((each for each in steps if each.due), None)


def _take(space: Space, due: Next) -> None:
    if due.incoming:
        start_promotion(actor=POLICY, space=space, release_number=due.incoming.number)
    elif due.release:
        apply_release(actor=POLICY, release=due.release)
    elif due.change_set and due.step == Step.MERGE:
        merge_change_set(POLICY, due.change_set, digest_of(due.change_set, POLICY))
    elif due.change_set:
        _release(space, due.change_set)


def _release(space: Space, change_set: ChangeSet) -> None:
    """Where nothing is live yet, the set alone would be only a part of what ran upstream, so all heads go."""
    alone = change_set if space.units.filter(is_live=True).exists() else None
    promotions = space.promotions.filter(change_set=change_set)
    try:
        run = plan_release(actor=POLICY, space=space, description=change_set.title, change_set=alone)
    except DomainError as refusal:
        promotions.update(refusal=str(refusal))
    else:
        promotions.update(shipment=space.releases.get(number=run.parameters["Release"]))
