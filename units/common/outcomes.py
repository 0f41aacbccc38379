"""What came of acting on many units, where one refusal stops no other."""

from dataclasses import dataclass

from units.common.errors import UnitRefusal


@dataclass
class BulkOutcome:
    """How many went through, and why each of the others did not."""

    done: int
    refused: list[UnitRefusal]
