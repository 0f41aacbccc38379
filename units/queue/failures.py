"""Why a unit could not be worked on at all, in the words of every kind of run."""

import logging
from dataclasses import dataclass

from django.conf import settings
from django.db import InterfaceError, OperationalError

from units.models import Batch, Run, Unit
from units.models.errors import Damaged

logger = logging.getLogger(__name__)

DATABASE_TROUBLE = (OperationalError, InterfaceError)


@dataclass(frozen=True)
class Failure:
    """Stands in for a handler's product."""

    message: str


def out_of_attempts(batch: Batch) -> bool:
    return batch.attempts > int(settings.HEDGEROW_MAX_ATTEMPTS)


def gave_up(on: str) -> Failure:
    return Failure(f"Gave up on {on}: its worker stopped in each of {settings.HEDGEROW_MAX_ATTEMPTS} attempts.")


def role_failure(run: Run, where: str = "this unit's space") -> Failure:
    if run.token and run.token.revoked_at:
        return Failure("The token that started this run was revoked.")
    return Failure(f"{run.actor} no longer has the {run.needed_role} role in {where}.")


def internal_failure(unit: Unit, error: Exception) -> Failure:
    """Logs where it happened. The error's own message is left out, as it may quote a text."""
    if isinstance(error, Damaged):
        return Failure(error.told_in(unit.space_id))
    logger.error("Unexpected error on unit %s.", unit.pk, exc_info=error)
    return Failure(f"Hedgerow hit an internal error on this unit ({type(error).__name__}); see the worker's log.")
