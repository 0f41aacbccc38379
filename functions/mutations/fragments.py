"""Values that travel between units as YAML text, and bring their comments with them."""

from contextlib import suppress
from functools import lru_cache

from functions.errors import EngineError
from functions.formats.comments import comment_text, may_hold_comment
from functions.formats.splices import scan
from functions.formats.yaml import scalars
from functions.formats.yaml.chunk import Chunk
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.places import REST_OF_LINE
from functions.limits import check_text
from functions.model.draft import DraftResource
from functions.model.resource import Resource
from functions.model.toolchain import Toolchain
from functions.text.lines import BOM
from functions.toolchains.kubernetes.types import TOOLCHAIN as KUBERNETES
from functions.values import Place, SourcedMap, Value, leaves, lookup, same


class Fragment:
    def __init__(self, text: str, schema: scalars.Schema) -> None:
        check_text(text)
        chunks = [chunk for chunk in Chunk.split(text.removeprefix(BOM), schema) if chunk.value is not None]
        if len(chunks) > 1:
            raise EngineError("the YAML must be one document")
        self.value: Value = chunks[0].value if chunks else None
        self.comments: dict[Place, str] = {}
        if not chunks:
            return
        [chunk] = chunks
        if isinstance(self.value, dict) and not chunk.parsed.has_aliases and (source := chunk.source(())):
            self.value = SourcedMap(self.value, source)
        if "#" in text:
            found = ((place, _comment(chunk, place)) for place, _ in leaves(self.value))
            self.comments = {place: comment_text(comment) for place, comment in found if comment}

    def write_comments(self, resource: DraftResource, place: Place) -> None:
        """Write the fragment's comments below `place`, wherever the resource now has the fragment's value."""
        for inner, comment in self.comments.items():
            target = (*place, *inner)
            present = comment_text(resource.comment(target))
            if present != comment and same(resource.get(target), lookup(self.value, inner)):
                resource.set_comment(target, comment, optional=True)


def _comment(chunk: Chunk, place: Place) -> str:
    return (
        chunk.comment(place) if place else scan(REST_OF_LINE, chunk.stream, chunk.geometry.stop(chunk.parsed.node))[2]
    )


_remembered = lru_cache(maxsize=64)(Fragment)


def read_fragment(text: str, toolchain: Toolchain) -> Fragment:
    schema = scalars.KUBERNETES if toolchain.name == KUBERNETES else scalars.CORE
    return (_remembered if len(text) < 4096 else Fragment)(text, schema)


def write_fragment(resource: Resource) -> str:
    """A resource as YAML. From another format, it takes along the end-of-line comments of its scalars."""
    text = resource.yaml()
    if isinstance(resource.document, YamlDocument) or not may_hold_comment(resource.source()):
        return text
    found = ((place, comment_text(resource.comment(place))) for place, _ in leaves(resource.data))
    if comments := {(0, *place): comment for place, comment in found if comment}:
        with suppress(EngineError):  # the data matters more than a comment that YAML cannot hold
            return YamlDocument.parse(text, scalars.CORE).commented(comments).text
    return text
