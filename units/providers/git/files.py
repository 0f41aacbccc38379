"""A unit's file in the repository: where it goes, how its bytes are read, and what would change there."""

import codecs
import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress

from functions.errors import EngineError
from functions.text.encoding import declares_encoding, decode
from functions.toolchains.table import parse_config
from units.providers.errors import ProviderError
from units.providers.git.fields import ENCODING, EXECUTABLE, UNREADABLE, guarded_objects, text_changes
from units.providers.git.tree import Tree
from units.providers.identities import IdentityAttribute, IdentitySpec
from units.providers.parts import Desired, Options, Part
from units.providers.paths import file_name, own_path
from units.providers.records import Action, Identity, Json, Live, LiveResource, Plan, PropertyChange, State, Step
from units.providers.shown import digest

FILE = "git/File"
ROOT = "."
UNSYNCED = "This undoes a commit that the unit's source has not brought in. To keep it, sync and merge, then release."
IDENTITY = IdentitySpec({"path": IdentityAttribute(required_for_import=True)})


def below(folder: str, path: str) -> str:
    return path if folder == ROOT else f"{folder}/{path}"


def path_of(desired: Desired, folder: str) -> str:
    """`folder` is the target's Path, or empty if it has none."""
    if folder:
        return below(folder, own_path(desired))
    path = below(desired.space, file_name(desired.unit, desired.path, desired.config.toolchain.extension))
    plain = desired.path or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path)
    if not plain or {"", ".", "..", ".git"}.intersection(path.lower().split("/")):
        raise ProviderError(f"{path!a} cannot be a path in a repository.")
    return path


def identity_of(path: str) -> Identity:
    return IDENTITY.identity(FILE, {"path": path})


def files_in(state: State) -> dict[str, str | None]:
    """The unit's paths, each with the text last seen there."""
    return dict(state.get("Data", {}).get("Files", {}))


def state_of(files: Mapping[str, str | None], data: Json) -> State:
    data = {"Commit": "", **data, "Files": dict(files)}
    return {"Live": bool(files), "Identities": [*map(identity_of, files)], "Data": data}


def live_of(state: State, resource_type: str, outputs: Json) -> Live:
    """A resource for each file that is there, with its path and these outputs."""
    resources: list[LiveResource] = [
        {
            "Resource": f"{resource_type} {path}",
            "ResourceType": resource_type,
            "ResourceName": path,
            "Identity": IDENTITY.identity(resource_type, {"path": path}),
            "Outputs": {"path": path, **outputs},
            "Rollout": None,
            "Attributes": {},
        }
        for path, text in files_in(state).items()
        if text is not None
    ]
    return {"Resources": resources, "LiveState": ""}


def read_as(raw: bytes, desired: Desired) -> tuple[str, str]:
    """The text and its encoding, which is the unit's unless the bytes plainly have another.

    Bytes that are not valid in it become surrogates, so that the text neither matches nor parses.
    """
    if raw == desired.config.text.encode(desired.encoding):
        return desired.config.text, desired.encoding
    with suppress(EngineError):
        if declares_encoding(raw):
            return decode(raw)
    try:
        return raw.decode(desired.encoding), desired.encoding
    except UnicodeDecodeError:
        return raw.decode("ascii", "surrogateescape"), desired.encoding


def changes(
    desired: Desired, path: str, before: tuple[str, str] | None, after: tuple[str, str] | None
) -> list[PropertyChange]:
    """Between two versions of a file, each a text with its encoding. None stands for a missing file."""
    old, new = (each[0] if each else None for each in (before, after))
    listed = [] if old == new else text_changes(desired.config.toolchain.name, path, old, new)
    if before and after and codecs.lookup(before[1]).name != codecs.lookup(after[1]).name:
        listed.append({"Path": ENCODING, "Before": before[1], "After": after[1]})
    return listed


def file_digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def wants_executable(tree: Tree, part: Part, path: str) -> bool:
    """A bit that the unit did not set stays, since files that are uploaded singly come without theirs."""
    if part.desired.executable or part.state.get("Data", {}).get("Executable"):
        return part.desired.executable
    return not tree.executables.isdisjoint([path, *files_in(part.state)])


def mode_change(before: bool, after: bool) -> list[PropertyChange]:
    return [{"Path": EXECUTABLE, "Before": before, "After": after}] if before != after else []


def is_strange(tree: Tree, part: Part, path: str) -> bool:
    """Whether the file holds someone else's work, which the unit has not taken in."""
    raw = tree.read(path)
    if raw is None or file_digest(raw) == part.state.get("Data", {}).get("Written"):
        return False
    text = read_as(raw, part.desired)[0]
    return text != part.desired.config.text and not part.desired.has_had(text)


def plan_files(tree: Tree, part: Part, wanted: str | None, *, keeps_paths: bool) -> Plan:
    """The steps that put the text at the path `wanted`, if there is one, and remove the unit's other files.

    A target that `keeps_paths` shares its files with people, and often starts with them in place.
    """
    desired, known = part.desired, files_in(part.state)
    held = {path: tree.read(path) for path in [*known, *filter(None, [wanted])]}
    # Only the unit's own files count, so that a commit to another file leaves the plan good.
    basis = digest({path: None if raw is None else file_digest(raw) for path, raw in held.items()})
    compared, steps, warnings = _compared_already(part.options, basis), [], []
    for path, raw in held.items():
        taken = path == wanted and raw is not None and known.get(path) is None
        strange = keeps_paths and is_strange(tree, part, path)
        missing = path == wanted and raw is None and known.get(path) is not None
        removed = keeps_paths and missing and desired.is_synced_from(path)
        taken = taken and (strange or not keeps_paths)
        if taken:
            warnings.append(f"{path} is in the repository already, and this unit did not put it there.")
        elif strange or removed:
            warnings.append(f"{path} has been changed in the repository, and that change would be lost.")
        same = raw == (desired.config.text.encode(desired.encoding) if path == wanted else None)
        with_mode = keeps_paths and path == wanted
        mode = mode_change(path in tree.executables, wants_executable(tree, part, path)) if with_mode else []
        if same and not mode:
            continue
        action: Action = "Delete" if path != wanted else "Create" if raw is None else "Update"
        if action == "Create":
            tree.check_room(path)
        listed = [] if same else compared.get((action, path)) or _compare(desired, path, raw, kept=path == wanted)
        step: Step = {
            "Resource": f"{FILE} {path}",
            "ResourceType": FILE,
            "ResourceName": path,
            "Action": action,
            "Properties": [each for each in listed if each["Path"] != EXECUTABLE] + mode,
        }
        if wanted and action == "Delete":
            step["Reason"] = f"The unit's file is now {wanted}."
        if taken:
            step["TakesOver"] = True
        if part.options.holds_data and (removed or (strange and desired.is_synced_from(path))):
            _hold(step, UNSYNCED)
        if part.options.holds_data and raw is not None:
            _guard(step, read_as(raw, desired)[0], part)
        steps.append(step)
    return {"Steps": steps, "Failures": [], "Warnings": warnings, "Basis": basis}


def _guard(step: Step, before: str, part: Part) -> None:
    """A cluster that prunes deletes what leaves the branch, so a release needs a person's word as it does there."""
    config = part.desired.config
    lost = guarded_objects(config.toolchain.name, before)
    if lost and not part.remove:
        lost -= guarded_objects(config.toolchain.name, config.text)
    if lost:
        _hold(step, f"This drops {', '.join(sorted(lost))}, which a cluster that prunes then deletes.")


def _hold(step: Step, reason: str) -> None:
    """Until a person names it."""
    step["Action"] = "Delete" if step["Action"] == "Delete" else "Replace"
    step["Reason"] = f"{step['Reason']} {reason}" if step.get("Guarded") else reason
    step["Guarded"] = True


def _compared_already(options: Options, basis: str) -> dict[tuple[Action, str], list[PropertyChange]]:
    """The changes that the followed plan found in these very bytes, unless a redaction has altered them since."""
    steps = list(options.approved_steps)
    if options.shown and options.shown.basis == basis and options.shown.lists(steps):
        return {(step["Action"], step["ResourceName"]): step["Properties"] for step in steps}
    return {}


def _compare(desired: Desired, path: str, raw: bytes | None, *, kept: bool) -> list[PropertyChange]:
    found = None if raw is None else read_as(raw, desired)
    listed = changes(desired, path, found, (desired.config.text, desired.encoding) if kept else None)
    if kept and {"Path": UNREADABLE} in listed:
        try:
            parse_config(desired.config.toolchain.name, desired.config.text)
        except EngineError as error:  # The fault is in the unit's own text, which is not to be shipped so.
            raise ProviderError(str(error)) from None
    return listed
