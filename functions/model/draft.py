"""What a function works on: a unit whose edits are collected, then spliced into the text all at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import NamedTuple

from functions.api import FunctionContext, ResourceInfo
from functions.errors import EngineError, ParseError
from functions.formats.changes import plan_list
from functions.formats.document import Document
from functions.limits import check_text
from functions.model.config import Config
from functions.model.registry import ANY_TYPE
from functions.model.resource import Resource
from functions.model.toolchain import Toolchain
from functions.model.tree import TreeEditor
from functions.paths import format_path
from functions.untyped import OWN_VALUE
from functions.values import Place, Value, lookup

Condition = Callable[[Resource, Toolchain], bool]  # whether a function may see the resource


_is_visited = attrgetter("visited")


class LiveRevision(NamedTuple):
    """The text that was last applied in full."""

    text: str
    number: int = 0  # if it is known


FindLiveRevision = Callable[[], LiveRevision | None]
Context = FunctionContext | Callable[[], FunctionContext]  # Few functions read it, so it may be made on demand.


class DraftResource(Resource):
    """A resource that can be edited. `data` shows the edits; its type and names stay as they were."""

    def __init__(self, resource: Resource, tree: TreeEditor, untyped: bool) -> None:
        self.__dict__.update(resource.__dict__)
        self._tree, self.untyped = tree, untyped
        self.comments: dict[Place, str] = {}
        self.needs_comments = False
        self.visited = False  # a function found its place here, even if that already had the value

    def set(self, place: Place, value: Value) -> None:
        """Write a value, creating the maps above it. Of a map or a list, only what differs is rewritten."""
        self._edit(self._set_beside_others if self.untyped else self._tree.set, place, value)

    def overwrite(self, place: Place, value: Value) -> None:
        """As `set`, but in an untyped format it also drops the keys that have this one as their prefix."""
        if isinstance(self.get(place), dict):
            self._edit(self._tree.set, place, value)
        else:
            self.set(place, value)

    def _set_beside_others(self, place: Place, value: Value) -> None:
        """In an untyped format, writing `log` must not wipe out `log.level`, nor the other way round."""
        own = place[len(self.place) :]
        for depth in range(1, len(own)):
            if not isinstance(above := self.get(own[:depth]), dict | None):
                self._tree.set((*self.place, *own[:depth]), {OWN_VALUE: above})
        is_prefix = isinstance(self.get(own), dict) and not isinstance(value, dict)
        self._tree.set((*place, OWN_VALUE) if is_prefix else place, value)

    def insert(self, place: Place, value: Value) -> None:
        """Put a new element into a list, before the one that is at this place."""
        self._edit(self._tree.insert, place, value)
        self._move_comments(place, 1)

    def append(self, place: Place, value: Value) -> None:
        """Add a last element to the list at this place, creating the list if need be."""
        elements = self.get(place)
        self.set((*place, len(elements) if isinstance(elements, list) else 0), value)

    def delete(self, place: Place) -> None:
        """Remove a key or an element, if it is there."""
        parent, key = self.get(place[:-1]), place[-1]
        if key in parent if isinstance(parent, dict) else isinstance(parent, list) and key in range(len(parent)):
            self._edit(self._tree.delete, place)
            self.comments = {at: text for at, text in self.comments.items() if at[: len(place)] != place}
            self._move_comments(place, -1)

    def _move_comments(self, place: Place, step: int) -> None:
        """Comments that wait to be written follow their elements when a list grows or shrinks before them."""
        depth, first = len(place) - 1, place[-1]

        def moved(at: Place) -> Place:
            if isinstance(first, int) and len(at) > depth and at[:depth] == place[:-1] and int(at[depth]) >= first:
                return (*at[:depth], int(at[depth]) + step, *at[depth + 1 :])
            return at

        self.comments = {moved(at): text for at, text in self.comments.items()}

    def set_comment(self, place: Place, comment: str, *, optional: bool = False) -> None:
        """Replace the end-of-line comment of a value. An empty one removes it.

        Optional comments, which only came along with their values, are left out if the text cannot hold them.
        """
        self.comments[place], self.visited = comment, True
        self.needs_comments |= not optional

    def _edit(self, edit: Callable[..., None], place: Place, *values: Value) -> None:
        """`edit` is given the place in the whole tree."""
        self.visited = True
        try:
            edit((*self.place, *place), *values)
        except EngineError as error:
            raise self.error(place, str(error)) from None
        self.data = lookup(self._tree.root, self.place)

    def error(self, place: Place, reason: str) -> EngineError:
        return EngineError(f"{self}: {format_path(place)}: {reason}" if place else f"{self}: {reason}")


def pick_by_name(names: Sequence[str], wanted: str) -> int | None:
    """Which of these scoped names is meant. Scopes count only to settle a tie, and a tie that remains is an error."""
    short = wanted.rpartition("/")[2]
    found = [index for index, name in enumerate(names) if name == wanted]
    found = found or [index for index, name in enumerate(names) if name.rpartition("/")[2] == short]
    if len(found) > 1:
        raise EngineError(f"{wanted} could mean any of {', '.join(names[index] for index in found[:10])}")
    return found[0] if found else None


class Unit:
    """The first argument of every function. `resources` has those that WhereResource selects."""

    def __init__(
        self,
        config: Config,
        context: Context,
        live_state: str = "",
        conditions: Sequence[Condition] = (),
        live_revision: FindLiveRevision | None = None,
    ) -> None:
        self._live_revision = live_revision
        self.toolchain, self._context, self._live_state = config.toolchain, context, live_state
        self.looked_outside = False  # it read the context or live state, so the text alone does not fix the result
        self._conditions = conditions
        self.restructured = False  # resources were added or removed
        self.commented: list[tuple[int, Place]] = []  # by position in `config.resources`
        self._flushed_visits = False
        self.warnings: list[str] = []
        self._open(config)

    @property
    def context(self) -> FunctionContext:
        self.looked_outside = True
        if callable(self._context):
            self._context = self._context()
        return self._context

    @property
    def live_state(self) -> str:
        self.looked_outside = True
        return self._live_state

    @property
    def live_revision(self) -> LiveRevision | None:
        self.looked_outside = True
        return self._live_revision() if self._live_revision else None

    @property
    def visited(self) -> bool:
        """Whether a function found a place to write to, even if the text stays as it is."""
        return self._flushed_visits or self.restructured or any(map(_is_visited, self._all))

    def warn(self, message: str) -> None:
        """Tell the caller of something that they may not have meant. The function goes on."""
        self.warnings.append(message)

    def _open(self, config: Config) -> None:
        self.config = config
        self._tree = TreeEditor(config.document.roots)
        self._all = [DraftResource(resource, self._tree, self.toolchain.untyped) for resource in config.resources]
        self.resources = [*filter(self.selects, self._all)] if self._conditions else self._all
        self._added: list[tuple[Place, Value]] = []
        self._removed: set[Place] = set()

    def selects(self, resource: Resource) -> bool:
        return all(condition(resource, self.toolchain) for condition in self._conditions)

    def leaves_out(self, info: ResourceInfo) -> bool:
        """Whether the unit has this resource, but WhereResource hides it."""
        wanted = (info["ResourceType"], info["ResourceNameWithoutScope"])
        others = self._all if self._conditions else ()
        return any((other.type, other.short_name) == wanted and not self.selects(other) for other in others)

    def of_type(self, resource_type: str) -> list[DraftResource]:
        return [resource for resource in self.resources if resource_type in (ANY_TYPE, resource.type)]

    def named(self, resource_type: str, name: str) -> DraftResource | None:
        candidates = self.of_type(resource_type)
        index = pick_by_name([resource.name for resource in candidates], name)
        return None if index is None else candidates[index]

    def add(self, data: Value, *, before: Resource | None = None, after: Resource | None = None) -> None:
        """Add a resource beside another, or else at the end. It shows in `resources` after `flush`."""
        if not isinstance(data, dict | list):
            raise EngineError("a resource must be a map")
        beside = before or after
        place = beside.place if beside else (len(self.config.document.roots),)
        self._added.append(((*place[:-1], int(place[-1]) + bool(after)), data))

    @contextmanager
    def for_upsert(self) -> Iterator["Unit"]:
        """The unit to write keys into. An application's file that has no document yet gets one with its first key."""
        if self._all or self.toolchain.category != "AppConfig":
            yield self
            return
        blank = Unit(Config.parse(self.toolchain, "{}"), self.context, self.live_state, self._conditions)
        yield blank
        for resource in blank.resources:
            if resource.data:
                self.add(resource.data)

    def remove(self, resource: Resource) -> None:
        self._removed.add(resource.place)

    def flush(self) -> Config:
        """Write the edits so far into the text. `resources` then holds new objects, read from that text."""
        self._flushed_visits = self.visited
        self._open(self.written())
        return self.config

    def flush_all(self) -> list[DraftResource]:
        """`flush`, and return every resource, selected or not."""
        self.flush()
        return self._all

    def written(self) -> Config:
        """The text with all edits. To go on editing afterwards, call `flush` instead."""
        document, tree = self.config.document, self._tree
        comments = {(*r.place, *place): text for r in self._all for place, text in r.comments.items()}
        try:
            if comments:
                # Write the comments first, because adding or removing resources would shift their places.
                document = document.edited(plan_list(document.roots, tree.root, tree.origins))
                document = self._commented(document, comments)
                self.commented += [(i, place) for i, r in enumerate(self._all) for place in r.comments]
                tree = TreeEditor(document.roots)
            self._rearrange(tree)
            if (swaps := tree.swaps()) and (swapped := document.swapped(swaps)):
                document = swapped
            elif tree.root is not document.roots and (change := plan_list(document.roots, tree.root, tree.origins)):
                document = document.edited(change)
            if document.text == self.config.text:
                return self.config
            check_text(document.text)
            return Config(self.toolchain, document)
        except ParseError as error:
            raise EngineError(f"the result would not be valid: {error}") from None

    def _commented(self, document: Document, comments: dict[Place, str]) -> Document:
        try:
            return document.commented(comments)
        except EngineError:
            if any(resource.needs_comments for resource in self._all):
                raise
            return document

    def _rearrange(self, tree: TreeEditor) -> None:
        if not (self._added or self._removed):
            return
        self.restructured = True
        if self.toolchain.category == "AppConfig" and len(tree.root) == len(self._added) == len(self._removed) == 1:
            tree.set((0,), self._added[0][1])  # the file is one resource, so replacing that resource is an edit
            return
        # From the end backwards, so that no step moves the place of a later one.
        steps = [(place, order, data) for order, (place, data) in enumerate(self._added)]
        steps += [(place, len(self._added), None) for place in self._removed]
        for place, _, data in sorted(steps, key=lambda step: step[:2], reverse=True):
            if data is None:
                tree.delete(place)
            else:
                tree.insert(place, data)
