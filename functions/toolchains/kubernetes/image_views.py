"""Images that are not one string of the tree: spread over several fields, or inside YAML that is kept as a string."""

from dataclasses import dataclass
from functools import lru_cache

from functions.errors import EngineError
from functions.formats.changes import plan_list
from functions.formats.yaml import scalars
from functions.formats.yaml.document import YamlDocument
from functions.model.registry import Site
from functions.model.tree import TreeEditor
from functions.toolchains.kubernetes.image_names import has_host, split_image
from functions.values import Place, Value, as_text, lookup

_SHA256 = "sha256:"


@dataclass(frozen=True)
class Fields:
    """The keys, in the map at `place`, that make up registry/repository:tag@digest. Any of them may be missing."""

    place: Place
    repository: str
    tag: str  # empty if the chart takes it from a field that cannot be guessed
    digest: str = ""
    registry: str = ""
    original: str = ""  # kustomize's `name`, which stands in for a missing repository and is never written

    def read(self, data: Value) -> str:
        return "".join(self._parts(lookup(data, self.place)))

    def edits(self, data: Value, text: str) -> dict[Place, str]:
        node = lookup(data, self.place)
        (old_uri, old_reference), (uri, reference) = self._parts(node), split_image(text)
        wanted = self._uri_fields(node, uri) if uri != old_uri else {}
        if reference != old_reference or split_image(_text(node, self.repository))[1]:
            wanted |= self._reference_fields(node, uri, reference, wanted)
        for key in wanted:
            if isinstance(node.get(key), dict | list):
                raise EngineError(f"{key} is not a string, so the image cannot be written")
        return {(*self.place, key): value for key, value in wanted.items() if value != _text(node, key)}

    def _parts(self, node: dict[str, Value]) -> tuple[str, str]:
        repository, reference = split_image(_text(node, self.repository) or _text(node, self.original))
        registry, tag, digest = (_text(node, key) for key in (self.registry, self.tag, self.digest))
        if tag:
            reference = f"@{tag}" if tag.startswith(_SHA256) else f":{tag}"
        if digest and "@" not in reference:
            reference += f"@{digest}" if ":" in digest else f"@{_SHA256}{digest}"
        return f"{registry.removesuffix('/')}/{repository}" if registry else repository, reference

    def _uri_fields(self, node: dict[str, Value], uri: str) -> dict[str, str]:
        registry, repository = _text(node, self.registry).removesuffix("/"), _text(node, self.repository)
        if not registry:
            return {self.repository: uri}
        if uri.startswith(f"{registry}/"):
            return {self.repository: uri.removeprefix(f"{registry}/")}
        if uri.endswith(f"/{repository}"):
            return {self.registry: uri.removesuffix(f"/{repository}")}
        if not has_host(uri):
            raise EngineError(f"{self.registry} is a field of its own, so name the host too, as in docker.io/{uri}")
        host, _, path = uri.partition("/")
        return {self.registry: host, self.repository: path}

    def _reference_fields(
        self, node: dict[str, Value], uri: str, reference: str, new: dict[str, str]
    ) -> dict[str, str]:
        repository, inline = split_image(_text(node, self.repository))
        old_tag, old_digest = _text(node, self.tag), _text(node, self.digest)
        if inline and not old_tag:
            return {self.repository: new.get(self.repository, repository) + reference}
        if not self.tag:
            raise EngineError("the chart takes this image's tag from a field that is not known; use set-string-path")
        tag, _, digest = reference.removeprefix(":").partition("@")
        if self.original or old_digest or (self.digest in node and "@" not in old_tag):
            # An old digest is emptied, because it would win over the new tag.
            bare = ":" not in old_digest if old_digest else self.digest == "sha"
            return {self.tag: tag, self.digest: digest.removeprefix(_SHA256) if bare else digest}
        if digest and not tag and not old_tag.startswith(_SHA256):
            raise EngineError(f"there is no field for a digest here; give a tag too, as in {uri}:TAG@{digest}")
        return {self.tag: "@".join(filter(None, (tag, digest)))}


def _text(node: dict[str, Value], key: str) -> str:
    return "" if not key or node.get(key) is None else as_text(node[key])


@lru_cache(maxsize=16)
def embedded_yaml(text: str) -> YamlDocument:
    return YamlDocument.parse(text, scalars.KUBERNETES)


@dataclass(frozen=True)
class Embedded:
    """The image at `inner`, in the first document of the string at `place`."""

    place: Place
    inner: Site

    def read(self, data: Value) -> str:
        root = embedded_yaml(lookup(data, self.place)).roots[0]
        return self.inner.view.read(root) if self.inner.view else as_text(lookup(root, self.inner.place))

    def edits(self, data: Value, text: str) -> dict[Place, str]:
        document = embedded_yaml(lookup(data, self.place))
        if text == self.read(data):
            return {}
        edits = self.inner.view.edits(document.roots[0], text) if self.inner.view else {self.inner.place: text}
        tree = TreeEditor(document.roots)
        for place, value in edits.items():
            tree.set((0, *place), value)
        change = plan_list(document.roots, tree.root, tree.origins)
        return {self.place: document.edited(change).text} if change else {}
