"""What the target's tag holds, set against what the target last pushed there."""

from collections.abc import Mapping
from functools import cached_property
from typing import TypedDict, cast

from units.providers.claims import Ledger
from units.providers.git.fields import guarded_objects
from units.providers.oci.artifact import File, is_hedgerows, pull
from units.providers.oci.client import Registry
from units.providers.oci.states import files_of
from units.providers.parts import Options
from units.providers.records import Drift, Step
from units.providers.shown import some_names

TAG_TYPE = "oci/Tag"
MOST_REMEMBERED = 200


class Entries(TypedDict, total=False):
    """The ledger of an OCI target. Every value is a digest."""

    Pushed: str  # what the tag should hold
    Pending: str  # of a push that may have arrived
    Earlier: list[str]  # what this target has pushed or tried to, the oldest first
    Reported: str  # what the last refresh found in place of Pushed


class Tag:
    """Read once, when it is made."""

    def __init__(self, registry: Registry, name: str, ledger: Ledger) -> None:
        self.registry, self.name, self.ledger = registry, name, ledger
        self._manifest = registry.manifest(name)
        self.digest = self._manifest.digest if self._manifest else ""

    @property
    def _entries(self) -> Entries:
        return cast(Entries, self.ledger.entries)

    @property
    def pushed(self) -> str:
        """Empty before the first push."""
        return self.digest if self.digest == self._entries.get("Pending") else self._entries.get("Pushed", "")

    @cached_property
    def _held(self) -> dict[str, File] | None:
        return pull(self.registry, self._manifest) if self._manifest else None

    @property
    def files(self) -> dict[str, File]:
        return self._held or {}

    @cached_property
    def live_files(self) -> dict[str, File]:
        """What a write builds on. It is never what someone else put on the tag, since nobody approved that.

        The last artifact comes first, because it also has the files of abandoned units.
        """
        if self.digest == self.pushed:
            files = self._held
        else:
            manifest = self.registry.manifest(self.pushed) if self.pushed else None
            files = pull(self.registry, manifest) if manifest else None
        if files is not None:
            return files
        return {path: file for state in self.ledger.live_states() for path, file in files_of(state).items()}

    def expect(self, digest: str) -> None:
        self.ledger.save(self._noting(digest) | {"Pushed": self.pushed, "Pending": digest})

    def confirm(self, digest: str) -> None:
        self.ledger.save(self._noting(digest) | {"Pushed": digest})

    def _noting(self, digest: str) -> dict[str, object]:
        earlier = [each for each in self._entries.get("Earlier", []) if each != digest]
        return {"Earlier": [*earlier, digest][-MOST_REMEMBERED:]}

    def report_drift(self) -> list[Drift]:
        """Notes that it was reported, so that the next apply may end it."""
        if self.digest == self.pushed:
            if self.digest and self.digest == self._entries.get("Pending"):
                self.confirm(self.digest)
            return []
        self.ledger.save(self.ledger.entries | {"Reported": self.digest})
        return [
            {
                "Resource": f"{TAG_TYPE} {self.name}",
                "ResourceType": TAG_TYPE,
                "ResourceName": self.name,
                "Gone": not self.digest,
                "Properties": [{"Path": "digest", "Before": self.pushed, "After": self.digest}] if self.digest else [],
            }
        ]

    def overwriting(self, wanted: Mapping[str, File], options: Options) -> Step | None:
        """The step that shows what a push of these files would take from someone else, if anything."""
        if self._manifest is None or self.digest == self.pushed:
            return None
        own = self.digest in self._entries.get("Earlier", [])
        anothers = not own and is_hedgerows(self._manifest)
        if anothers and self._held in ({}, wanted):
            return None
        dropped = sorted(self.files.keys() - wanted.keys())
        watched = dropped if options.holds_data else []
        lost = sorted({each for path in watched for each in _guarded_in(self.files[path])})
        whose = "an earlier artifact of this target" if own else "an artifact that this target did not push"
        reasons = [f"The tag holds {'the artifact of another Hedgerow target' if anothers else whose}."]
        if self._held is None:
            reasons.append("Its files cannot be read.")
        if dropped:
            reasons.append(f"These files go with it: {some_names(dropped)}.")
        if lost:
            reasons.append(f"This drops {', '.join(lost)}, which a cluster that prunes then deletes.")
        guarded = anothers or options.unattended or bool(lost)
        step: Step = {
            "Resource": f"{TAG_TYPE} {self.name}",
            "ResourceType": TAG_TYPE,
            "ResourceName": self.name,
            "Action": "Update" if self.digest == self._entries.get("Reported") and not guarded else "Replace",
            "Properties": [{"Path": "digest", "Before": self.digest, "KnownAfterApply": True}],
            "Reason": " ".join(reasons),
        }
        if guarded:
            step["Guarded"] = True
        if not self.pushed:
            step["TakesOver"] = True
        return step


def _guarded_in(file: File) -> set[str]:
    return guarded_objects("Kubernetes/YAML", file.content.decode(errors="replace"))
