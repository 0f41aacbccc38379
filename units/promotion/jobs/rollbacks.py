"""The policy RollBackWhenDegraded."""

import logging

from django.db import transaction

from units.common.errors import DomainError
from units.models import Health, ReleaseStatus, Space
from units.models.actor import POLICY
from units.promotion.queries.rollbacks import remedy_for
from units.releases.services.applying import roll_back
from units.releases.services.health import lock_live_release

logger = logging.getLogger(__name__)


def roll_back_degraded() -> None:
    """Any number of sweepers may call this at once: each decides under the space's lock."""
    wanting = Space.objects.undeleted().filter(roll_back_when_degraded=True)
    for space in wanting.filter(releases__status=ReleaseStatus.LIVE, releases__health=Health.DEGRADED):
        try:
            _roll_back(space)
        except DomainError as refusal:  # One space must not keep the others waiting.
            logger.warning("The policy could not roll back space %s (%s).", space.pk, type(refusal).__name__)


@transaction.atomic
def _roll_back(space: Space) -> None:
    release = lock_live_release(space)
    remedy = remedy_for(release) if release else None
    if remedy and remedy.goal and not remedy.obstacle:
        roll_back(actor=POLICY, release=remedy.goal)
