"""The errors that reading a record can raise. `units.common.errors` builds on them."""

from uuid import UUID


class DomainError(Exception):
    """A refusal. Nothing was written."""


class Damaged(DomainError):
    """What the database returns is not what was stored.

    Work on one unit reads others, such as its upstream, so only `told_in` names the record. `str` suits any reader.
    """

    def __init__(self, named: str, space_id: UUID | None) -> None:
        super().__init__("A revision that this needs is damaged. The server's log names it.")
        self.named, self.space_id = named, space_id

    def told_in(self, space_id: UUID | None) -> str:
        """For those who can see this space."""
        return self.named if space_id and space_id == self.space_id else str(self)
