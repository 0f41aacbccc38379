"""Commits each applied revision to a branch: at the unit's own path below a folder, or else at space/unit.ext."""

import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from functions.formats.text import TOOLCHAIN as TEXT
from functions.model.config import Config
from functions.values import Value
from units.providers.driver import Desired, Setting
from units.providers.errors import ProviderError, SettingError
from units.providers.git.fields import merged
from units.providers.git.files import (
    FILE,
    IDENTITY,
    ROOT,
    below,
    changes,
    files_in,
    live_of,
    mode_change,
    read_as,
    state_of,
)
from units.providers.git.location import locate, plain_address
from units.providers.git.many import ManyAtOnce
from units.providers.git.remote import EMAIL, NAME, Remote, basic_token, login
from units.providers.git.shipping import missing_branch, plan_parts, write_parts
from units.providers.git.tree import Tree
from units.providers.parts import Journals, Part, PartOutcome, Shipment
from units.providers.paths import file_name, path_fault
from units.providers.records import Drift, IdentitySchema, Json, Live, State
from units.providers.scratch import scratch_folder

_BAD_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(@|HEAD)$")


class GitDriver(ManyAtOnce):
    name = "Git"
    version = "1"
    config_fields = (
        Setting("URL", "The repository's HTTPS or SSH address.", required=True, repoints=True),
        Setting("Branch", "Created from the default branch if it does not exist.", default="main", repoints=True),
        Setting(
            "Path",
            'A folder, or "." for the root, below which each unit keeps its own file path. Without it: SPACE/UNIT.EXT.',
            repoints=True,
        ),
        Setting("CommitterName", f"On each commit. {NAME} by default."),
        Setting("CommitterEmail", f"On each commit, also as its author's. {EMAIL} by default."),
        Setting("CertificateAuthority", "For HTTPS with a private authority, in PEM.", "text"),
    )
    credential_fields = (
        Setting("Username", "For HTTPS.", secret=False),
        Setting("Password", "For HTTPS: a password or an access token."),
        Setting("PrivateKey", "For SSH: a key without a passphrase.", "text"),
        Setting("KnownHosts", "For SSH: the server's lines from known_hosts.", "text", secret=False),
    )

    @classmethod
    def validate(cls, config: Value, credentials: Value) -> tuple[Json, Json]:
        config, credentials = super().validate(config, credentials)
        place = locate(config["URL"])
        if _BAD_BRANCH.search(config["Branch"]):
            raise SettingError("Config.Branch", "is not a valid branch name")
        if "Path" in config:
            config["Path"] = str(PurePosixPath(config["Path"]))
            if config["Path"] != ROOT and (fault := path_fault(config["Path"])):
                raise SettingError("Config.Path", f'must be a folder in the repository, or ".", but it {fault}')
        if not re.fullmatch(r"(?=.*\w)[^<>\x00-\x1f\x7f]{1,200}", config.get("CommitterName", NAME)):
            raise SettingError("Config.CommitterName", "must be a name of up to 200 characters, without < or >")
        if not re.fullmatch(r"[^<>@\x00-\x20\x7f]{1,200}@[\w.-]{1,200}", config.get("CommitterEmail", EMAIL)):
            raise SettingError("Config.CommitterEmail", "must be an email address")
        for name in ("PrivateKey", "KnownHosts"):
            if not isinstance(place, Path) and place.scheme == "ssh" and name not in credentials:
                raise SettingError(f"Credentials.{name}", "is required for SSH")
        if "CertificateAuthority" in config:
            config["CertificateAuthority"] = config["CertificateAuthority"].lstrip("\ufeff")
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=config["CertificateAuthority"])
            except (ssl.SSLError, TypeError, ValueError):
                raise SettingError("Config.CertificateAuthority", "is not a certificate in PEM") from None
        return config, credentials

    @classmethod
    def identity_schemas(cls) -> list[IdentitySchema]:
        return [IDENTITY.record(FILE)]

    @classmethod
    def site_address(cls, config: Json) -> str:
        return f"{plain_address(config['URL'])} {config['Branch']}"

    @classmethod
    def pinned_settings(cls, config: Json) -> Json:
        return {name: config.get(name) for name in ("URL", "Branch")}  # Path is part of each unit's destination

    @classmethod
    def keeps_paths(cls, config: Json) -> bool:
        return "Path" in config

    @classmethod
    def destination(cls, config: Json, *, space: str, unit: str, path: str, extension: str) -> str:
        return below(config.get("Path", space), file_name(unit, path, extension))

    @contextmanager
    def _remote(self) -> Iterator[Remote]:
        with scratch_folder() as folder:
            try:
                yield Remote(folder, *self.validate(self.config, self.credentials))
            except ProviderError as error:
                self._scrub(error)
                raise

    def _scrub(self, error: ProviderError) -> None:
        error.args = (self.scrub(str(error), basic_token(login(self.config, self.credentials))),)

    def test_connection(self) -> str:
        with self._remote() as remote:
            start = remote.start()
        if start.branch_exists:
            return f"{self.config['Branch']} is at {start.commit[:12]}."
        return f"The repository answers. Warning: {missing_branch(self.config['Branch'], start)}"

    def plan_many(self, parts: Sequence[Part]) -> list[PartOutcome]:
        with self._remote() as remote:
            return plan_parts(remote, parts, self.config.get("Path", ""))

    def write_many(self, shipment: Shipment) -> list[PartOutcome]:
        with self._remote() as remote:
            outcomes = write_parts(remote, shipment, self.config.get("Path", ""))
        for error in {each.error for each in outcomes if each.error}:
            self._scrub(error)
        return outcomes

    def refresh_many(self, parts: Sequence[Part], journals: Journals) -> list[PartOutcome]:
        journals.check()
        with self._remote() as remote:
            tip = remote.fetch()
            tree = remote.tree(tip, [path for part in parts for path in files_in(part.state)])
        return [_refreshed(part, tree, tip) for part in parts]

    def has_arrived(self, receipt: str) -> bool:
        commit, _, parent = receipt.partition(" ")
        with self._remote() as remote:
            return remote.holds(commit, parent)

    def adopt(self, live_desired: Desired, state: State, onto: Config) -> str:
        path, text = next(iter(files_in(state).items()), ("", None))
        if text is None:
            raise ProviderError("The file is gone from the repository, so there is nothing to adopt.")
        if text == live_desired.config.text:
            what = "encoding or mode" if state["Data"].get("Executable") else "encoding"
            raise ProviderError(f"Only the file's {what} has changed, which cannot be adopted. Apply the unit again.")
        return merged(live_desired.config, path, text, onto)

    def live(self, state: State) -> Live:
        return live_of(state, FILE, {"commit": state.get("Data", {}).get("Commit", "")})


def _refreshed(part: Part, tree: Tree, tip: str) -> PartOutcome:
    applied = _as_committed(part.desired, part.state)
    held = {path: tree.read(path) for path in files_in(part.state)}
    found = {path: None if raw is None else read_as(raw, applied) for path, raw in held.items()}
    texts, text = {path: each[0] if each else None for path, each in found.items()}, applied.config.text
    was_executable = part.state.get("Data", {}).get("Executable", False)
    modes = {path: mode_change(was_executable, was_executable and path in tree.executables) for path in held}
    drift: list[Drift] = [
        {
            "Resource": f"{FILE} {path}",
            "ResourceType": FILE,
            "ResourceName": path,
            "Gone": each is None,
            "Properties": changes(applied, path, (text, applied.encoding), each) + modes[path] if each else [],
        }
        for path, each in found.items()
        if held[path] != text.encode(applied.encoding) or modes[path]
    ]
    return PartOutcome(drift=drift, state=state_of(texts, part.state.get("Data", {}) | {"Commit": tip}))


def _as_committed(desired: Desired, state: State) -> Desired:
    """A state without an Encoding is from a release that committed all but plain text as UTF-8."""
    earlier = "Encoding" not in state.get("Data", {}) and desired.config.toolchain.name != TEXT
    return replace(desired, encoding="utf-8") if earlier else desired
