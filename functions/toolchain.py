"""What the engine must know about one kind of configuration."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from functions.formats.document import Document
from functions.registry import Registry
from functions.values import Place


class Identity(NamedTuple):
    place: Place  # in the document
    type: str
    name: str  # with its scope
    short_name: str
    category: str


@dataclass(frozen=True, eq=False)
class Toolchain:
    name: str
    extension: str
    syntax: str  # the editor's mode
    parse: Callable[[str], Document]
    identify: Callable[[Document], Iterable[Identity]]
    registry: Registry
    normalize_name: Callable[[str], str]
