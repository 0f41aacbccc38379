"""The IDs of the request, run and batch in hand, for every log line written meanwhile."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_ids: ContextVar[dict[str, str]] = ContextVar("log_ids")


@contextmanager
def logging_ids(**ids: object) -> Iterator[None]:
    token = _ids.set({})
    add_ids(**ids)
    try:
        yield
    finally:
        _ids.reset(token)


def add_ids(**ids: object) -> None:
    """They last until the enclosing `logging_ids` ends, so that whatever catches an error still logs them."""
    _ids.get({}).update({name: str(value) for name, value in ids.items()})


def current_ids() -> Mapping[str, str]:
    return _ids.get({})
