"""The files of one commit. Git makes no work tree, so no attribute, filter or link changes or redirects a byte."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from units.providers.errors import ProviderError
from units.providers.git.program import TooLargeError
from units.providers.git.remote import Remote
from units.sources.backends.limits import MAX_BYTES, MAX_FILES

_BYTES_OF_A_LISTED_FILE = 1024  # far above the average, so that only a listing past the limit is cut short
_MOST_LINKS_IN_A_ROW, _LONGEST_LINK = 40, 4096  # as on Linux


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str
    size: int

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_executable(self) -> bool:
        return self.mode == "100755"


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def is_lfs_pointer(data: bytes) -> bool:
    return len(data) < 1024 and data.startswith(b"version https://git-lfs.github.com/spec/v1\n")


def shown(path: str) -> str:
    """Git allows any bytes in a name."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in path[:500]) or "the repository's root"


class Checkout:
    """Paths are from the repository's root, which is the empty text."""

    def __init__(self, remote: Remote, commit: str, place: Path) -> None:
        self.commit, self._remote, self._place = commit, remote, place
        self.branch = remote.branch  # empty for a tag or a commit
        self.entries = self._list()
        self.folders = {""}
        for path in self.entries:
            while (path := path.rpartition("/")[0]) not in self.folders:
                self.folders.add(path)

    def _list(self) -> dict[str, Entry]:
        # Folders are listed too: a few nested ones can stand for billions, with no file to fill the listing.
        command = ("ls-tree", "-r", "-t", "-l", "-z", self.commit)
        try:
            listed = self._remote.git(*command, max_bytes=(MAX_FILES.value + 1000) * _BYTES_OF_A_LISTED_FILE)
        except TooLargeError:
            raise MAX_FILES.passed("The repository has") from None
        entries = {}
        for line in listed.decode(errors="surrogateescape").split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, kind, blob, size = facts.split()
            if path in entries or not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
                raise ProviderError(f"The repository holds a path that Git itself refuses: {shown(path)}.")
            if kind != "tree":
                entries[path] = Entry(mode, blob, int(size) if size.isdecimal() else 0)
        MAX_FILES.check(len(entries), "The repository has")
        MAX_BYTES.check(sum(entry.size for entry in entries.values()), "The repository's size is")
        return entries

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of some of `entries`. That of a link is where it points."""
        blobs = {path: self.entries[path].blob for path in paths}
        asked = "\n".join(blobs.values()).encode()
        stream = BytesIO(self._remote.git("cat-file", "--batch", "--buffer", stdin=asked) if blobs else b"")
        return {path: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for path in blobs}

    @cached_property
    def links(self) -> dict[str, str]:
        found = self.read(path for path, entry in self.entries.items() if entry.is_link)
        return {path: data[:_LONGEST_LINK].decode(errors="surrogateescape") for path, data in found.items()}

    def resolve(self, path: str) -> str | None:
        """Where a path leads through links and `..`, whether or not anything is there.

        None if it leaves the repository or never ends. Nothing on this machine is looked at.
        """
        reached: list[str] = []
        ahead, followed = path.split("/")[::-1], 0
        while ahead:
            part = ahead.pop()
            if part == "..":
                if not reached:
                    return None
                reached.pop()
            elif part not in ("", "."):
                target = self.links.get("/".join([*reached, part]))
                if target is None:
                    reached.append(part)
                elif target.startswith("/") or (followed := followed + 1) > _MOST_LINKS_IN_A_ROW:
                    return None
                else:
                    ahead += target.split("/")[::-1]
        return "/".join(reached)

    def follow(self, link: str, folder: str = "", advice: str = "") -> str:
        """Where a link leads. One that leaves `folder` is refused."""
        target = self.resolve(link)
        if target is None or not is_within(target, folder):
            where = shown(folder) if folder else "the repository"
            raise ProviderError(
                f"{shown(link)} is a symbolic link to {shown(self.links[link])}, which is not inside {where}. "
                f"It was refused, and nothing was read through it. {advice}".strip()
            )
        return target

    def find(self, path: str) -> str:
        """The file or folder that a path leads to, or an error that says why there is none."""
        found = self.resolve(path)
        if found is None:
            raise ProviderError(f"{shown(path)} leads out of the repository, by .. or a symbolic link. It was refused.")
        if found in self.folders or (found in self.entries and self.entries[found].is_file):
            return found
        for name, entry in self.entries.items():
            if entry.is_submodule and is_within(found, name):
                raise ProviderError(f"{shown(path)} needs the submodule {shown(name)}, and submodules are not fetched.")
        raise ProviderError(f"The repository has no {shown(path)} at commit {self.commit[:12]}.")

    @cached_property
    def root(self) -> Path:
        """All files on disk, written at first use. Of the links, only those that lead to one of them are there."""
        try:
            for folder in sorted(self.folders):
                (self._place / folder).mkdir(exist_ok=True)
            for path, data in self.read(path for path, entry in self.entries.items() if entry.is_file).items():
                (self._place / path).write_bytes(data)
            for link in self.links:  # last, so that nothing is written through one
                target = self.resolve(link)
                if target is not None and (target in self.entries or target in self.folders):
                    (self._place / link).symlink_to(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{link}")))
        except OSError as error:
            name = shown(str(error.filename or "").removeprefix(f"{self._place}/"))
            raise ProviderError(f"The repository cannot be written out, at {name}: {error.strerror}.") from None
        return self._place
