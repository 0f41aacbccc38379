"""What a function works on: a unit whose edits are collected, then spliced into the text all at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from functions.api import FunctionContext
from functions.config import Config, Resource
from functions.errors import EngineError, ParseError
from functions.formats.changes import plan_list
from functions.limits import check_text
from functions.paths import format_path
from functions.registry import ANY_TYPE
from functions.tree import TreeEditor
from functions.untyped import OWN_VALUE
from functions.values import Place, Value, lookup


class DraftResource(Resource):
    """A resource that can be edited. `data` shows the edits; its type and names stay as they were."""

    def __init__(self, resource: Resource, tree: TreeEditor, untyped: bool) -> None:
        self.__dict__.update(resource.__dict__)
        self._tree, self.untyped = tree, untyped
        self.comments: dict[Place, str] = {}

    def set(self, place: Place, value: Value) -> None:
        """Write a value, creating the maps above it. Of a map or a list, only what differs is rewritten."""
        with self._editing(place):
            self._tree.set((*self.place, *(self._beside_others(place, value) if self.untyped else place)), value)

    def _beside_others(self, place: Place, value: Value) -> Place:
        """In an untyped format, writing `log` must not wipe out `log.level`, nor the other way round."""
        for depth in range(1, len(place)):
            if not isinstance(above := self.get(place[:depth]), dict | None):
                self._tree.set((*self.place, *place[:depth]), {OWN_VALUE: above})
        return (*place, OWN_VALUE) if isinstance(self.get(place), dict) and not isinstance(value, dict) else place

    def insert(self, place: Place, value: Value) -> None:
        """Put a new element into a list, before the one that is at this place."""
        with self._editing(place):
            self._tree.insert((*self.place, *place), value)

    def append(self, place: Place, value: Value) -> None:
        """Add a last element to the list at this place, creating the list if need be."""
        elements = self.get(place)
        self.set((*place, len(elements) if isinstance(elements, list) else 0), value)

    def delete(self, place: Place) -> None:
        """Remove a key or an element, if it is there."""
        parent, key = self.get(place[:-1]), place[-1]
        if key in parent if isinstance(parent, dict) else isinstance(parent, list) and key in range(len(parent)):
            with self._editing(place):
                self._tree.delete((*self.place, *place))

    def set_comment(self, place: Place, comment: str) -> None:
        """Replace the end-of-line comment at a place, as it stands once all edits are made."""
        self.comments[place] = comment

    @contextmanager
    def _editing(self, place: Place) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            raise self.error(place, str(error)) from None
        self.data = lookup(self._tree.root, self.place)

    def error(self, place: Place, reason: str) -> EngineError:
        return EngineError(f"{self}: {format_path(place)}: {reason}" if place else f"{self}: {reason}")


class Unit:
    """The first argument of every function."""

    def __init__(self, config: Config, context: FunctionContext, live_state: str = "") -> None:
        self.toolchain, self.context, self.live_state = config.toolchain, context, live_state
        self.restructured = False  # resources came or went
        self.commented: list[tuple[int, Place]] = []  # by position in `config.resources`
        self._open(config)

    def _open(self, config: Config) -> None:
        self.config = config
        self._tree = TreeEditor(config.document.roots)
        self.resources = [DraftResource(resource, self._tree, self.toolchain.untyped) for resource in config.resources]
        self._replacements: dict[Place, list[Value]] = {}
        self._appended: list[Value] = []

    def of_type(self, resource_type: str) -> list[DraftResource]:
        return [resource for resource in self.resources if resource_type in (ANY_TYPE, resource.type)]

    def add(self, data: Value) -> None:
        """Add a resource at the end. It shows in `resources` after `flush`."""
        self._appended.append(data)

    def replace(self, resource: Resource, others: list[Value]) -> None:
        """Put any number of new resources where this one stands."""
        self._replacements[resource.place] = others

    def remove(self, resource: Resource) -> None:
        self.replace(resource, [])

    def flush(self) -> Config:
        """Write the edits so far into the text. `resources` then holds new objects, read from that text."""
        config = self._written()
        if config is not self.config:
            self._open(config)
        return config

    def finish(self) -> Config:
        """`flush`, for the executor, which has no more use for the resources."""
        return self._written()

    def _written(self) -> Config:
        document, tree = self.config.document, self._tree
        comments = {(*r.place, *place): text for r in self.resources for place, text in r.comments.items()}
        try:
            if comments:
                # Comments go in while the resources still stand where they stood.
                document = document.edited(plan_list(document.roots, tree.root, tree.origins)).commented(comments)
                self.commented += [(i, place) for i, r in enumerate(self.resources) for place in r.comments]
                tree = TreeEditor(document.roots)
            self._rearrange(tree)
            if tree.root is not document.roots and (change := plan_list(document.roots, tree.root, tree.origins)):
                document = document.edited(change)
            if document.text == self.config.text:
                return self.config
            check_text(document.text)
            return Config(self.toolchain, document)
        except ParseError as error:
            raise EngineError(f"the result would not be valid: {error}") from None

    def _rearrange(self, tree: TreeEditor) -> None:
        for place, others in sorted(self._replacements.items(), reverse=True):
            tree.delete(place)
            for data in reversed(others):
                tree.insert(place, data)
        for data in self._appended:
            tree.insert((len(tree.root),), data)
        self.restructured |= bool(self._replacements or self._appended)
