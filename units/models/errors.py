"""The errors that reading a record can raise. `units.common.errors` builds on them."""


class DomainError(Exception):
    """A refusal. Nothing was written."""


class Damaged(DomainError):
    """What the database returns is not what was stored."""
