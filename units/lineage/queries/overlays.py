"""What one overlay calls the things that another has: its namespace, its prefix and suffix, and its content hashes."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from functions.toolchains.kubernetes.types import TOOLCHAIN
from units.models import Unit

_NAMING = re.compile(r"^([ -]*(?:name|\w+Name|namespace): )([a-z0-9][\w.-]*)$", re.MULTILINE)
_METADATA = re.compile(r"^metadata:\n((?: .*\n)+)", re.MULTILINE)
_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")  # kustomize's alphabet, which spells no words


def rehashed(text: str, hashed: Mapping[str, str]) -> str:
    """`hashed` has the name to use for each generated one, by its name without the hash."""
    return _NAMING.sub(lambda m: m[1] + (hashed.get(_stem(m[2]), m[2]) if _HASH.search(m[2]) else m[2]), text)


def hashed_names(text: str) -> dict[str, str]:
    return {_stem(name): name for _, name in _NAMING.findall(text) if _HASH.search(name)}


class _Named(NamedTuple):
    name: str
    namespace: str
    origin: UUID | None  # a clone's upstream; in the upstream space, the unit itself


class Renaming:
    """From a space to one that follows it, as the names of their clones show. It reads them only when it must."""

    def __init__(self, upstream_id: UUID, space_id: UUID) -> None:
        self.upstream_id, self.space_id = upstream_id, space_id

    def change(self, base: str, theirs: str, ours: str) -> tuple[str, str]:
        """Two of upstream's texts, in the clone's terms."""
        if _NAMING.findall(base) != _NAMING.findall(theirs):
            base, theirs = self.text(base, ours), self.text(theirs, ours)
        was, name, own = (_own(text, "name") for text in (base, theirs, ours))
        if was == name and name and own:  # Another name can change a small resource past recognition.
            base, theirs = (text.replace(f"\n  name: {name}\n", f"\n  name: {own}\n", 1) for text in (base, theirs))
        return base, theirs

    def text(self, text: str, ours: str = "") -> str:
        """A name that the clone uses as it is stays."""
        kept = {name for _, name in _NAMING.findall(ours)}

        def renamed(match: re.Match[str]) -> str:
            names = self._namespaces if match[1].endswith("namespace: ") else self._names
            return match[0] if match[2] in kept else match[1] + names.get(match[2], match[2])

        return _NAMING.sub(renamed, rehashed(text, self._hashed))

    @cached_property
    def _resources(self) -> dict[UUID, _Named]:
        """Of both spaces, by unit."""
        units = Unit.objects.undeleted().filter(space__in=[self.upstream_id, self.space_id], toolchain=TOOLCHAIN)
        rows = units.values_list("pk", "head_revision__text", "upstream", "space").iterator()
        return {
            pk: _Named(name, _own(text, "namespace"), upstream if space == self.space_id else pk)
            for pk, text, upstream, space in rows
            if (name := _own(text or "", "name"))
        }

    def _pairs(self) -> list[tuple[_Named, _Named]]:
        """For each clone, its upstream's resource and its own."""
        found = self._resources
        clones = [each for pk, each in found.items() if each.origin != pk]
        return [(found[each.origin], each) for each in clones if each.origin and each.origin in found]

    @cached_property
    def _namespaces(self) -> dict[str, str]:
        pairs = {(old.namespace, new.namespace) for old, new in self._pairs() if old.namespace and new.namespace}
        ways = Counter(old for old, _ in pairs)
        return {old: new for old, new in pairs if ways[old] == 1}

    @cached_property
    def _hashed(self) -> dict[str, str]:
        return {_stem(old.name): new.name for old, new in self._pairs() if _HASH.search(old.name)}

    @cached_property
    def _names(self) -> dict[str, str]:
        """Upstream's resources, with the part in which most clones' names differ exchanged."""
        parts = Counter(_differing(_stem(old.name), _stem(new.name)) for old, new in self._pairs())
        old, new = parts.most_common(1)[0][0] if parts else ("", "")
        if not (old and new):  # A bare name may as well be a container's or a port's.
            return {}
        part = re.compile(rf"(?<![^-]){re.escape(old)}(?![^-])")
        return {name: part.sub(new, name, 1) for pk, (name, _, origin) in self._resources.items() if origin == pk}


def _differing(old: str, new: str) -> tuple[str, str]:
    ones, others = old.split("-"), new.split("-")
    for end in (0, -1):
        while ones and others and ones[end] == others[end]:
            del ones[end], others[end]
    return "-".join(ones), "-".join(others)


def _stem(name: str) -> str:
    return _HASH.sub("", name)


def _own(text: str, field: str) -> str:
    """Empty unless the text is one resource, laid out as kustomize and most charts do."""
    blocks = _METADATA.findall(text)
    found = re.search(rf"^  {field}: ([\w.-]+)$", blocks[0], re.MULTILINE) if len(blocks) == 1 else None
    return found[1] if found else ""
