"""What the engine must know about one kind of configuration."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from functions.formats.document import Document
from functions.model.registry import Registry
from functions.model.resource import Identity
from functions.values import Place

HASH_FIELD = "Hash"
CONTEXT_FIELDS = ("UnitSlug", "SpaceID", "RevisionNum", HASH_FIELD)


@dataclass(frozen=True, eq=False)
class Toolchain:
    name: str
    extension: str
    syntax: str  # the editor's mode
    parse: Callable[[str], Document]
    identify: Callable[[Document], Iterable[Identity]]
    registry: Registry
    normalize_name: Callable[[str], str]
    name_separator: str
    name_place: Place  # where a resource keeps its name
    context_places: dict[str, Place]  # where a resource keeps each of CONTEXT_FIELDS, if it can
    category: str  # of its usual resources
    untyped: bool = False  # all values are text, and there are no lists; see `functions.untyped`
