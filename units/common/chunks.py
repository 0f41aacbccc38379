"""Cutting a stream into pieces that fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def chunks_by_size(items: Iterable[T], size_of: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """A chunk ends with the item that brings it to `enough`."""
    chunk, held = [], 0
    for item in items:
        chunk.append(item)
        held += size_of(item)
        if held >= enough:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk
