"""The ways a service or query says no. `str(error)` is always fit to show to the user."""

from collections.abc import Sequence
from dataclasses import dataclass

from units.models import Revision
from units.models.errors import DomainError as DomainError  # noqa: PLC0414 (callers take it from here)


class Invalid(DomainError):
    """Bad input.

    `field` is the REST name of the input at fault, and `index` the item's position (from 0) when a list was given.
    `line` and `column` (from 1) locate a fault in a unit's text.
    """

    def __init__(
        self,
        message: str,
        *,
        field: str | None = None,
        index: int | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(message)
        self.field = field
        self.index = index
        self.line = line
        self.column = column


class Forbidden(DomainError):
    """The actor can see the thing but may not do this to it."""


class NotFound(DomainError):
    """The thing does not exist, or the actor may not know that it does."""


class Conflict(DomainError):
    """The request is sound but clashes with what is stored."""


class TooManyAttempts(DomainError):
    """Too many wrong passwords, tokens or links. The next one is looked at in `seconds`."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many failed attempts. Try again in {seconds} s.")
        self.seconds = seconds


@dataclass(frozen=True)
class UnitRefusal:
    """Why one of many units was refused."""

    space: str
    unit: str
    reason: str

    @property
    def name(self) -> str:
        return f"{self.space}/{self.unit}"


class StalePreview(Conflict):
    """A preview no longer says what committing it would do to these `units`."""

    MOST_NAMED = 20

    def __init__(self, units: Sequence[UnitRefusal]) -> None:
        named = [f"{each.name} ({each.reason})" for each in units[: self.MOST_NAMED]]
        rest = f" and {len(units) - len(named)} more" if len(units) > len(named) else ""
        super().__init__(
            f"The preview is out of date for {', '.join(named)}{rest}. Leave those out, or preview the change again."
        )
        self.units = units


class StaleHead(Conflict):
    """The change was based on a revision that is not the unit's head. `head` is the one that is."""

    def __init__(self, head: Revision) -> None:
        super().__init__(
            f"The head of {head.unit.slug} is revision {head.number}, by {head.author.username}; "
            "this change was based on another revision."
        )
        self.head = head
