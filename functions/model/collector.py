"""Keep Python's cycle collector out of the way while large trees are built."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

_LONG_TEXT = 20_000
_YOUNG_OBJECTS = 50_000


def collector_paused(text: str) -> AbstractContextManager[None]:
    """The trees have no cycles, and looking for some as they grow takes longer than building them."""
    return _paused() if len(text) > _LONG_TEXT and gc.isenabled() else nullcontext()


def settle_collector() -> None:
    """For a process that has loaded its code: that stays for good, and short-lived trees need no search for cycles."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)


@contextmanager
def _paused() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
