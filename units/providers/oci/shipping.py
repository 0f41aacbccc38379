"""Planning any number of units against the tag, and writing them as one artifact."""

from collections.abc import Mapping, Sequence

from units.providers.errors import OutcomeUnknownError, ProviderError
from units.providers.git.files import files_in
from units.providers.git.many import leave_dependents, permit
from units.providers.oci.artifact import CONFIG, Artifact, File, pack
from units.providers.oci.states import FILE, file_of, identity_of, plan_file, state_before, state_of
from units.providers.oci.tag import TAG_TYPE, Tag
from units.providers.parts import Part, PartOutcome, Shipment
from units.providers.paths import own_path
from units.providers.records import Plan


def plan_parts(tag: Tag, parts: Sequence[Part]) -> list[PartOutcome]:
    draft = _Draft(tag, parts)
    draft.require_tag_free()
    plans = draft.plans()
    for part, plan in plans.items():
        wanted = {f"{FILE} {path}": identity_of(path) for path in draft.wanted(part)}
        plans[part] = part.options.claims.review(plan, wanted)
    return [PartOutcome(plans.get(part), error=draft.errors.get(part)) for part in parts]


def write_parts(tag: Tag, shipment: Shipment) -> list[PartOutcome]:
    write = _Write(tag, shipment)
    outcomes = write.run()
    return [outcomes.get(part) or PartOutcome(error=write.errors[part]) for part in shipment.parts]


class _Draft:
    """The next artifact: what is live, with the parts on top. A part that has an error takes no further part."""

    def __init__(self, tag: Tag, parts: Sequence[Part]) -> None:
        self.tag, self.parts = tag, parts
        self.paths: dict[Part, str] = {}  # a removal has none
        self.errors: dict[Part, ProviderError] = {}
        self._plans: dict[Part, Plan] = {}
        held = tag.files  # A failure to read them is not one unit's.
        for part in parts:
            try:
                if not part.remove:
                    self.paths[part] = own_path(part.desired)
                self._plans[part] = plan_file(held, part, self.paths.get(part))
            except ProviderError as error:
                self.errors[part] = error

    @property
    def sound(self) -> list[Part]:
        return [part for part in self.parts if part not in self.errors]

    def wanted(self, part: Part) -> list[str]:
        return [self.paths[part]] if part in self.paths else []

    def require_tag_free(self) -> None:
        if self.paths and (rival := self.tag.ledger.rival()):
            place = f"{self.tag.registry.repository}:{self.tag.name}"
            raise ProviderError(
                f"{place} already belongs to {rival}, and a push replaces all that a tag holds. "
                "Give this target another Repository or Tag."
            )

    def files(self) -> dict[str, File]:
        leaving = {path for part in self.sound for path in files_in(part.state)}
        kept = {path: file for path, file in self.tag.live_files.items() if path not in leaving}
        return kept | {path: file_of(part.desired) for part in self.sound for path in self.wanted(part)}

    def plans(self) -> dict[Part, Plan]:
        """The first also has the step for the tag, if someone else's artifact is there."""
        self._check_room()
        plans = {part: self._plans[part] for part in self.sound}
        for part in self.sound[:1]:
            if step := self.tag.overwriting(self.files(), part.options):
                plans[part] = plans[part].copy()
                plans[part]["Steps"] = [step, *plans[part]["Steps"]]
        return plans

    def _check_room(self) -> None:
        """A tar can hold a file and a folder of one name, but nobody can unpack it."""
        files = self.files()
        clashes = {}
        for path in files:
            folder = path
            while folder := folder.rpartition("/")[0]:
                if folder in files:
                    clashes[path] = clashes[folder] = f"{folder} cannot be both a file and the folder of {path}."
        for part in self.sound:
            if reason := clashes.get(self.paths.get(part, "")):
                self.errors[part] = ProviderError(reason)


class _Write(_Draft):
    def __init__(self, tag: Tag, shipment: Shipment) -> None:
        super().__init__(tag, shipment.parts)
        self.shipment, self.journals, self.registry = shipment, shipment.journals, tag.registry

    def run(self) -> dict[Part, PartOutcome]:
        """Each part ends with an outcome or an error."""
        self.errors |= self.journals.claim({part: [identity_of(path)] for part, path in self.paths.items()})
        self.require_tag_free()  # after the claims, so that of two targets that start at once, one sees the other
        if not (plans := self._permitted()):
            return {}
        files = self.files()
        if not files and not self.tag.digest:  # A removal never makes the tag.
            return {part: PartOutcome(plan, state=state_of(part.desired, [], "")) for part, plan in plans.items()}
        artifact = pack(files)
        self.journals.check()
        for blob in (CONFIG, artifact.layer):
            self.registry.push_blob(blob)
        numbered, warnings = self._push_number(artifact)
        first = next(iter(plans.values()))
        first["Warnings"] = [*first["Warnings"], *warnings]
        note = f"Artifact {artifact.digest[:19]}, tagged {' and '.join([self.tag.name, *numbered])}"
        outcomes = {
            part: PartOutcome(
                plan,
                state=state_of(part.desired, self.wanted(part), artifact.digest),
                version=artifact.digest,
                note=note,
            )
            for part, plan in plans.items()
        }
        self._move_tag(artifact, outcomes)
        self.tag.confirm(artifact.digest)
        return outcomes

    def _permitted(self) -> dict[Part, Plan]:
        """A unit that drops out changes the artifact, so the rest are looked at again."""
        while True:
            plans = self.plans()
            for part, plan in plans.items():
                try:
                    permit(part, plan)
                except ProviderError as error:
                    for_all = any(step["ResourceType"] == TAG_TYPE for step in plan["Steps"])
                    self.errors |= dict.fromkeys(plans if for_all else [part], error)
            leave_dependents(self.shipment, self.errors)
            if self.errors.keys().isdisjoint(plans):
                return plans

    def _push_number(self, artifact: Artifact) -> tuple[list[str], list[str]]:
        """Tag a release with its number, and return that tag and any warning. Such a tag is never moved.

        It comes before the target's own tag, so that a failure here leaves nothing live.
        """
        number, taken = self.shipment.release, []
        for name in (str(number), f"{self.tag.name}-{number}") if number else ():
            found = self.registry.manifest(name)
            if found is None:
                self.registry.push_manifest(name, artifact.manifest)
            elif found.digest != artifact.digest:
                taken.append(f"The tag {name} holds another artifact, and was left as it is.")
                continue
            return [name], [*taken, f"This release is tagged {name}."] if taken else []
        return [], taken

    def _move_tag(self, artifact: Artifact, outcomes: Mapping[Part, PartOutcome]) -> None:
        # A registry has no conditional write. Looking again keeps the time short in which a push would be lost.
        if (now := self._digest_now()) == artifact.digest:
            return
        if now != self.tag.digest:
            raise ProviderError(f"Someone else has just moved the tag {self.tag.name}. Plan again.")
        self.journals.check()
        self.journals.save({part: state_before(part, self.wanted(part)) for part in outcomes})
        self.tag.expect(artifact.digest)
        self.journals.expect(artifact.digest, outcomes)
        try:
            self.registry.push_manifest(self.tag.name, artifact.manifest)
        except OutcomeUnknownError as error:
            try:
                arrived = self._digest_now() == artifact.digest
            except ProviderError:
                arrived = False
            if not arrived:
                raise OutcomeUnknownError(f"{error} The push may have arrived; refresh or apply again.") from None
        except ProviderError:
            self.journals.retract({part: state_before(part, []) for part in outcomes})
            raise

    def _digest_now(self) -> str:
        manifest = self.registry.manifest(self.tag.name)
        return manifest.digest if manifest else ""
