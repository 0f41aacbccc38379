"""Commits each applied revision to space/unit.ext on a branch."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from functions.model.config import Config
from functions.values import Value
from units.providers.driver import Desired, Driver, Journal, Options, Setting
from units.providers.errors import ProviderError, SettingError
from units.providers.git.fields import merged, text_changes
from units.providers.git.remote import Remote, basic_token, locate
from units.providers.identities import IdentityAttribute, IdentitySpec
from units.providers.records import Action, Drift, Identity, IdentitySchema, Json, Live, LiveResource, Plan, State, Step
from units.providers.scratch import scratch_folder

FILE = "git/File"
ATTEMPTS = 10
_IDENTITY = IdentitySpec({"path": IdentityAttribute(required_for_import=True)})
_BAD_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(@|HEAD)$")


class GitDriver(Driver):
    name = "Git"
    version = "1"
    config_fields = (
        Setting("URL", "The repository's HTTPS or SSH address.", required=True, repoints=True),
        Setting("Branch", "Created if it does not exist.", default="main", repoints=True),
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
        return [_IDENTITY.record(FILE)]

    @contextmanager
    def _remote(self) -> Iterator[Remote]:
        with scratch_folder() as folder:
            try:
                yield Remote(folder, *self.validate(self.config, self.credentials))
            except ProviderError as error:
                raise ProviderError(self.scrub(str(error), basic_token(self.credentials))) from None

    def test_connection(self) -> str:
        with self._remote() as remote:
            tip, branch = remote.fetch(), self.config["Branch"]
        return f"{branch} is at {tip[:12]}." if tip else f"The repository answers. The first apply creates {branch}."

    def plan(self, desired: Desired, state: State, options: Options) -> Plan:
        with self._remote() as remote:
            return _plan(remote, remote.fetch(), dict.fromkeys(_files(state)) | _wanted(desired), desired)

    def apply(self, desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        message = f"Apply {desired.space}/{desired.unit} revision {desired.revision}\n\n{desired.description}"
        return self._write(_wanted(desired), state, journal, options, desired, message)

    def destroy(self, live_desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        message = f"Remove {live_desired.space}/{live_desired.unit}"
        return self._write({}, state, journal, Options(allow_destructive=True), live_desired, message)

    def _write(
        self, wanted: dict[str, str], state: State, journal: Journal, options: Options, desired: Desired, message: str
    ) -> Plan:
        files: dict[str, str | None] = dict.fromkeys(_files(state)) | wanted
        contents = {path: None if text is None else text.encode(desired.encoding) for path, text in files.items()}
        for path in wanted:
            journal.claim(_identity(path))
        journal.check()
        with self._remote() as remote:
            tip, attempts = remote.fetch(), 0
            while (plan := _plan(remote, tip, files, desired))["Steps"]:
                options.permit(plan["Steps"])
                journal.save(_state(dict.fromkeys(wanted) | _files(state), state.get("Data", {}).get("Commit", "")))
                journal.check()
                commit = remote.commit(tip, contents, desired.author, message.strip() + "\n")
                try:
                    remote.push(commit)
                except ProviderError:
                    before, tip, attempts = tip, remote.fetch(), attempts + 1
                    if tip == before or attempts == ATTEMPTS:  # retry only if someone else pushed first
                        raise
                else:
                    tip = commit
                    break
        journal.save(_state(dict(wanted), tip))
        for step in plan["Steps"]:
            journal.progress(step["Resource"], step["Action"], "Done", f"Commit {tip[:12]}")
        return plan

    def refresh(self, live_desired: Desired, state: State, journal: Journal) -> list[Drift]:
        journal.check()
        with self._remote() as remote:
            tip = remote.fetch()
            texts = {path: _text(remote, tip, path, live_desired.encoding) for path in _files(state)}
        journal.save(_state(texts, tip))
        applied = live_desired.config
        return [
            {
                "Resource": f"{FILE} {path}",
                "ResourceType": FILE,
                "ResourceName": path,
                "Gone": text is None,
                "Properties": [] if text is None else text_changes(applied.toolchain.name, applied.text, text),
            }
            for path, text in texts.items()
            if text != applied.text
        ]

    def adopt(self, live_desired: Desired, state: State, onto: Config) -> str:
        text = next(iter(_files(state).values()), None)
        if text is None:
            raise ProviderError("The file is gone from the repository, so there is nothing to adopt.")
        return merged(live_desired.config, text, onto)

    def live(self, state: State) -> Live:
        resources: list[LiveResource] = [
            {
                "Resource": f"{FILE} {path}",
                "ResourceType": FILE,
                "ResourceName": path,
                "Identity": _identity(path),
                "Outputs": {"path": path, "commit": state["Data"]["Commit"]},
                "Rollout": None,
                "Attributes": {},
            }
            for path, text in _files(state).items()
            if text is not None
        ]
        return {"Resources": resources, "LiveState": ""}


def _wanted(desired: Desired) -> dict[str, str]:
    if desired.path:
        return {f"{desired.space}/{desired.path}": desired.config.text}
    extension = desired.config.toolchain.extension
    path = f"{desired.space}/{desired.unit.removesuffix(extension)}{extension}"
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path):
        raise ProviderError(f"{path!a} cannot be a path in a repository.")
    return {path: desired.config.text}


def _identity(path: str) -> Identity:
    return _IDENTITY.identity(FILE, {"path": path})


def _files(state: State) -> dict[str, str | None]:
    """The unit's paths, each with the text last seen there."""
    return dict(state.get("Data", {}).get("Files", {}))


def _state(files: dict[str, str | None], commit: str) -> State:
    return {"Live": bool(files), "Identities": [*map(_identity, files)], "Data": {"Files": files, "Commit": commit}}


def _text(remote: Remote, tip: str, path: str, encoding: str) -> str | None:
    """Bytes that are not valid in the encoding become surrogates, so that the text neither matches nor parses."""
    if (raw := remote.read(tip, path)) is None:
        return None
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError:
        return raw.decode("ascii", "surrogateescape")


def _plan(remote: Remote, tip: str, files: dict[str, str | None], desired: Desired) -> Plan:
    steps: list[Step] = []
    for path, text in files.items():
        if (found := _text(remote, tip, path, desired.encoding)) != text:
            action: Action = "Delete" if text is None else "Create" if found is None else "Update"
            if action == "Create":
                remote.check_room(tip, path)
            steps.append(
                {
                    "Resource": f"{FILE} {path}",
                    "ResourceType": FILE,
                    "ResourceName": path,
                    "Action": action,
                    "Properties": text_changes(desired.config.toolchain.name, found, text),
                }
            )
    return {"Steps": steps, "Failures": [], "Warnings": []}
