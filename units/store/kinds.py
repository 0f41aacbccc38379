"""The kinds of run that take a secret out of history, and that keep blame short."""

from typing import Any

from units.common.errors import Conflict
from units.common.sealing import unseal
from units.models import Actor, Batch, Run, Unit
from units.queue.batches import FLEET_QUEUE, as_one
from units.queue.kinds import NoParameters, RunKind, RunRequest
from units.queue.whole import Watch, all_or_none
from units.store.services.blame import BLAME_RUN, BlameParameters, add_checkpoints
from units.store.services.redactions import REDACT_RUN, redact


def _redact(batch: Batch, _: NoParameters, watch: Watch) -> None:
    run = batch.run
    value = unseal(batch.sealed_input)
    redact(actor=run.actor, organization=run.organization, value=value, dry_run=run.dry_run, watch=watch)


def _blame(batch: Batch, parameters: BlameParameters, watch: Watch) -> None:
    for unit in watch.each(list(Unit.objects.filter(pk__in=batch.unit_ids))):
        if not add_checkpoints(unit, gives_way=parameters.get("GivesWay", False)):
            break
    with watch.storing():
        pass


def _no_request(_actor: Actor, _run: Run) -> RunRequest:
    raise Conflict("It would have to hold the secret, which is never shown.")


RUN_KINDS: list[RunKind[Any]] = [
    RunKind(
        name=REDACT_RUN,
        parameters=NoParameters,
        execute=all_or_none(_redact),
        request=_no_request,
        repeatable=False,
        writes_revisions=False,
        no_revert="A redacted value does not come back.",
        whole=True,
    ),
    RunKind(
        name=BLAME_RUN,
        parameters=BlameParameters,
        execute=all_or_none(_blame),
        queue=FLEET_QUEUE,
        batches=as_one,
        writes_revisions=False,
        no_revert="It changed no unit.",
        housekeeping=True,
        whole=True,
    ),
]
