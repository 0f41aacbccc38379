"""Keep Python's cycle collector out of the way while large trees are built."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

_LONG_TEXT = 20_000
_YOUNG_OBJECTS = 50_000


def collector_paused(text: str) -> AbstractContextManager[None]:
    """The trees have no cycles, and looking for some as they grow takes longer than building them."""
    return no_collections() if len(text) > _LONG_TEXT else nullcontext()


def settle_collector() -> None:
    """Call after start-up: exempt the loaded code from collection, and search for cycles less often."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)


@contextmanager
def no_collections() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
