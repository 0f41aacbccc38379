"""A worker's answer to a connection test or a request for schemas."""

from units.common.lookup import find
from units.delivery.services.inspections import InspectParameters, inspect_target
from units.models import Batch, Target
from units.queue.whole import Watch


def answer(batch: Batch, parameters: InspectParameters, watch: Watch) -> None:
    target = find(Target.objects.all(), "target", pk=parameters["TargetID"])
    found = inspect_target(actor=batch.run.actor, target=target, question=parameters["Question"])
    with watch.storing() as outcome:
        outcome.update(found)
