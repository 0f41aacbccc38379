"""Planning any number of units with one fetch, and writing them with one push."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from units.providers.errors import DestructiveError, OutcomeUnknownError, ProviderError
from units.providers.git.files import (
    FILE,
    file_digest,
    files_in,
    identity_of,
    is_strange,
    path_of,
    plan_files,
    read_as,
    state_of,
    wants_executable,
)
from units.providers.git.many import leave_dependents, permit
from units.providers.git.messages import message_for
from units.providers.git.remote import Commit, Remote, Start
from units.providers.git.tree import Tree
from units.providers.parts import LeftError, Part, PartOutcome, Shipment
from units.providers.records import Json, Plan, State

ATTEMPTS = 10


def missing_branch(branch: str, start: Start) -> str:
    origin = f"from {start.head}" if start.commit else "with no parent, as the repository's HEAD has no commit"
    return f"{branch} does not exist. The first apply creates {branch} {origin}."


def plan_parts(remote: Remote, parts: Sequence[Part], folder: str) -> list[PartOutcome]:
    files = _Files(remote, parts, folder)
    plans = files.plans(files.start())
    for part, plan in plans.items():
        wanted = {f"{FILE} {path}": identity_of(path) for path in files.wanted(part)}
        plans[part] = part.options.claims.review(plan, wanted)
    return [PartOutcome(plans.get(part), error=files.errors.get(part)) for part in parts]


def write_parts(remote: Remote, shipment: Shipment, folder: str) -> list[PartOutcome]:
    write = _Write(remote, shipment, folder)
    write.run()
    return [write.outcomes.get(part) or PartOutcome(error=write.errors[part]) for part in shipment.parts]


class _Files:
    """The parts' files on the branch. A part that has an error takes no further part."""

    def __init__(self, remote: Remote, parts: Sequence[Part], folder: str) -> None:
        self.remote, self.parts, self.folder = remote, parts, folder
        self.tree = Tree({}, {}, set())  # as it was last planned on
        self.paths: dict[Part, str] = {}  # a removal has none
        self.errors: dict[Part, ProviderError] = {}
        for part in (each for each in parts if not each.remove):
            try:
                self.paths[part] = path_of(part.desired, folder)
            except ProviderError as error:
                self.errors[part] = error

    def wanted(self, part: Part) -> dict[str, str]:
        return {self.paths[part]: part.desired.config.text} if part in self.paths else {}

    def start(self) -> Start:
        # A destroy never makes the branch, so it does not look at where that would start.
        return self.remote.start() if self.paths else Start(self.remote.fetch(), branch_exists=True)

    def plans(self, start: Start) -> dict[Part, Plan]:
        parts, plans = [part for part in self.parts if part not in self.errors], {}
        tree = self.remote.tree(start.commit, [*self.paths.values(), *(p for x in parts for p in files_in(x.state))])
        self.tree, first = tree, {path: part for part in parts for path in files_in(part.state)}
        for part in parts:
            try:
                if self.folder and (path := self.paths.get(part)) and (other := first.setdefault(path, part)) != part:
                    raise ProviderError(f"{FILE} {path} already belongs to unit {other.desired.unit} of this target.")
                plans[part] = plan_files(tree, part, self.paths.get(part), keeps_paths=bool(self.folder))
            except ProviderError as error:
                self.errors[part] = error
                continue
            if part in self.paths and any(step["Action"] == "Create" for step in plans[part]["Steps"]):
                tree.reserve(self.paths[part])
            if not start.branch_exists and start.commit:
                plans[part]["Warnings"].append(missing_branch(self.remote.branch, start))
        return plans


class _Write(_Files):
    def __init__(self, remote: Remote, shipment: Shipment, folder: str) -> None:
        super().__init__(remote, shipment.parts, folder)
        self.shipment, self.journals = shipment, shipment.journals
        self.outcomes: dict[Part, PartOutcome] = {}

    def run(self) -> None:
        """Each part ends with an outcome or an error."""
        self.errors |= self.journals.claim({part: [identity_of(path)] for part, path in self.paths.items()})
        self.journals.check()
        start = self.start()
        for attempts_left in reversed(range(ATTEMPTS)):
            plans = self._permitted(self.plans(start))
            pushed = [part for part, plan in plans.items() if plan["Steps"] or not start.branch_exists]
            tip, versions = self._commit(start.commit, plans)
            outcomes = {part: self._outcome(part, plan, versions.get(part, tip)) for part, plan in plans.items()}
            refusal = self._push(start, tip, pushed, outcomes) if pushed else None
            if refusal is None:
                self.outcomes = outcomes
                return
            before, start = start, self.start()
            if start == before or not attempts_left:  # retry only if someone else pushed first
                self._give_up(refusal, pushed, outcomes)
                return

    def _permitted(self, plans: Mapping[Part, Plan]) -> dict[Part, Plan]:
        for part, plan in plans.items():
            try:
                permit(part, plan)
                self._require_seen(part, plan)
            except ProviderError as error:
                self.errors[part] = error
        leave_dependents(self.shipment, self.errors)
        return {part: plan for part, plan in plans.items() if part not in self.errors}

    def _require_seen(self, part: Part, plan: Plan) -> None:
        """Someone else's work is overwritten only by a person who was shown that, or who waived it."""
        options = part.options
        if not self.folder or ((options.shown or options.allow_destructive) and not options.unattended):
            return
        for path in (step["ResourceName"] for step in plan["Steps"]):
            found = read_as(self.tree.read(path) or b"", part.desired)[0]
            shown_as_drift = found == files_in(part.state).get(path) and not options.unattended
            if not shown_as_drift and is_strange(self.tree, part, path):
                raise DestructiveError(
                    f"{path} holds a change from the repository that this unit lacks. "
                    "Sync, import or adopt it; or, to overwrite it, apply a plan that shows it."
                )

    def _commit(self, parent: str, plans: Mapping[Part, Plan]) -> tuple[str, dict[Part, str]]:
        """The last commit, and that of each part that has one of its own."""
        changing = {part: plan for part, plan in plans.items() if plan["Steps"]}
        if not changing:
            return parent, {}
        if self.shipment.whole:
            return self.remote.commit(parent, [self._commit_for(changing, self.shipment.author)])[0], {}
        commits = [self._commit_for({part: plan}, part.desired.author) for part, plan in changing.items()]
        made = self.remote.commit(parent, commits)
        return made[-1], dict(zip(changing, made, strict=True))

    def _commit_for(self, plans: Mapping[Part, Plan], author: str) -> Commit:
        files: dict[str, bytes | None] = {}
        executables = set()
        for part, plan in plans.items():
            content = None if part.remove else part.desired.config.text.encode(part.desired.encoding)
            files |= {step["ResourceName"]: None if step["Action"] == "Delete" else content for step in plan["Steps"]}
            if self.folder and part in self.paths and wants_executable(self.tree, part, self.paths[part]):
                executables.add(self.paths[part])
        return Commit(files, author, message_for(self.shipment, [*plans]), executables)

    def _outcome(self, part: Part, plan: Plan, commit: str) -> PartOutcome:
        desired = part.desired
        data: Json = {"Commit": commit, "Encoding": desired.encoding}
        if self.folder:
            written = file_digest(desired.config.text.encode(desired.encoding))
            data |= {"Written": written, "Executable": desired.executable}
        state = state_of(self.wanted(part), data)
        return PartOutcome(plan, state=state, version=commit, note=f"Commit {commit[:12]}")

    def _push(
        self, start: Start, tip: str, pushed: Sequence[Part], outcomes: Mapping[Part, PartOutcome]
    ) -> ProviderError | None:
        """Returns why the commits are not on the branch, if they are not."""
        self.journals.check()
        self.journals.save({part: _earlier_state(part, *self.wanted(part)) for part in pushed})
        self.journals.expect(f"{tip} {start.commit}", outcomes)
        try:
            self.remote.push(tip)
        except ProviderError as error:
            if self.remote.holds(tip, start.commit):  # Only the answer was lost.
                return None
            if not isinstance(error, OutcomeUnknownError):  # or a destroy would delete a file that we never wrote
                self.journals.retract({part: _earlier_state(part) for part in pushed})
            return error
        return None

    def _give_up(self, refusal: ProviderError, pushed: Sequence[Part], outcomes: Mapping[Part, PartOutcome]) -> None:
        # A rule of the server may object to one unit alone, which must not keep the others back.
        singly = len(pushed) > 1 and not self.shipment.whole and "[remote rejected]" in str(refusal)
        if not singly:
            self.errors |= dict.fromkeys(pushed, refusal)
            leave_dependents(self.shipment, self.errors)
            self.outcomes = {part: each for part, each in outcomes.items() if part not in self.errors}
            return
        for part in outcomes:
            if any(other in self.errors for other in part.after):
                self.errors[part] = LeftError()
                continue
            alone = _Write(self.remote, replace(self.shipment, parts=[part]), self.folder)
            try:
                alone.run()
            except ProviderError as error:
                alone.errors[part] = error
            self.outcomes |= alone.outcomes
            self.errors |= alone.errors
            # The outcomes are recorded only when all have been tried, and a cancel must not lose this one.
            self.journals.save({part: each.state for part, each in alone.outcomes.items() if each.state})


def _earlier_state(part: Part, *perhaps: str) -> State:
    """The state before the write, with the paths at which there may be a file from now on."""
    return state_of(dict.fromkeys(perhaps) | files_in(part.state), part.state.get("Data", {}))
