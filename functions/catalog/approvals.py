"""The function that checks approvals."""

from typing import Annotated

from functions.api import ValidationResult, verdict
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.model.draft import Unit
from functions.text.encoding import content_hash


@builtin(also=["vet-approvedby"], reads_context=True)
def is_approved(
    unit: Unit, num_approvers: Annotated[int, Param("How many different people must have approved", example="1")]
) -> ValidationResult:
    """Pass if enough people approved the revision, and its text has not been changed since."""
    if content_hash(unit.config.text) != unit.context["PreviousContentHash"]:
        return verdict(False, ["the text has changed since the revision was saved"])
    approvers = len(set(unit.context["ApprovedBy"]))
    if approvers < num_approvers:
        return verdict(False, [f"{approvers} of {num_approvers} approvals"])
    return verdict(True)
