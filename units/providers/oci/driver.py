"""Pushes all that is live on the target to a registry, as one artifact."""

from collections.abc import Sequence
from functools import cached_property

from functions.model.config import Config
from functions.values import Value
from units.providers.downloads import trusting
from units.providers.driver import Desired, Setting
from units.providers.errors import ProviderError, SettingError
from units.providers.git.fields import merged
from units.providers.git.files import IDENTITY, files_in, live_of
from units.providers.git.many import ManyAtOnce
from units.providers.oci.client import Registry
from units.providers.oci.names import TAG, parse_repository
from units.providers.oci.shipping import plan_parts, write_parts
from units.providers.oci.states import FILE, refreshed
from units.providers.oci.tag import Tag
from units.providers.parts import Journals, Part, PartOutcome, Shipment
from units.providers.paths import file_name
from units.providers.records import IdentitySchema, Json, Live, State

LONGEST_TAG = 100  # of the 128 characters that a registry takes, so that a release's number fits behind it


class OCIDriver(ManyAtOnce):
    name = "OCI"
    version = "1"
    keeps_ledger = True
    config_fields = (
        Setting("Repository", "As host/name, such as registry.example.com/team/app.", required=True, repoints=True),
        Setting("Tag", "The one that clusters follow. Each push moves it.", default="latest", repoints=True),
        Setting("PlainHTTP", "For a registry without TLS. The credentials are then sent unencrypted.", "bool"),
        Setting("CertificateAuthority", "For a registry with a private authority, in PEM.", "text"),
    )
    credential_fields = (
        Setting("Username", "Of an account that may pull and push.", secret=False),
        Setting("Password", "A password or an access token."),
    )

    @classmethod
    def validate(cls, config: Value, credentials: Value) -> tuple[Json, Json]:
        config, credentials = super().validate(config, credentials)
        config["Repository"] = str(parse_repository("Config.Repository", config["Repository"]))
        if not TAG.fullmatch(config["Tag"]) or len(config["Tag"]) > LONGEST_TAG:
            reason = f"must be up to {LONGEST_TAG} letters, digits and . _ -, and not start with . or -"
            raise SettingError("Config.Tag", reason)
        if config["Tag"].isdecimal():
            raise SettingError("Config.Tag", "must not be a number, since releases are tagged with theirs")
        if "CertificateAuthority" in config:
            trusting(config["CertificateAuthority"])
        if ":" in credentials.get("Username", ""):
            raise SettingError("Credentials.Username", "must not have a colon")
        if "Password" in credentials and "Username" not in credentials:
            raise SettingError("Credentials.Username", "is required with a Password")
        return config, credentials

    @classmethod
    def identity_schemas(cls) -> list[IdentitySchema]:
        return [IDENTITY.record(FILE)]

    @classmethod
    def site_address(cls, config: Json) -> str:
        repository = parse_repository("Config.Repository", config["Repository"])
        server = repository.server.removesuffix(":80" if config.get("PlainHTTP") else ":443")
        return f"{server}/{repository.name}:{config['Tag']}"

    @classmethod
    def keeps_paths(cls, config: Json) -> bool:
        return True

    @classmethod
    def destination(cls, config: Json, *, space: str, unit: str, path: str, extension: str) -> str:
        return file_name(unit, path, extension)

    @cached_property
    def _registry(self) -> Registry:
        return Registry(
            parse_repository("Config.Repository", self.config["Repository"]),
            username=self.credentials.get("Username", ""),
            password=self.credentials.get("Password", ""),
            plain_http=self.config.get("PlainHTTP", False),
            authority=self.config.get("CertificateAuthority"),
        )

    def close(self) -> None:
        self._registry.close()

    def _tag(self) -> Tag:
        return Tag(self._registry, self.config["Tag"], self.ledger)

    def test_connection(self) -> str:
        self._registry.check_push()
        tag = self._tag()
        line = f"{tag.name} is at {tag.digest[:19]}." if tag.digest else f"The first push creates {tag.name}."
        warning = " Warning: this target did not push that." if tag.digest not in ("", tag.pushed) else ""
        return f"The registry takes pushes. {line}{warning}"

    def plan_many(self, parts: Sequence[Part]) -> list[PartOutcome]:
        return plan_parts(self._tag(), parts)

    def write_many(self, shipment: Shipment) -> list[PartOutcome]:
        return write_parts(self._tag(), shipment)

    def refresh_many(self, parts: Sequence[Part], journals: Journals) -> list[PartOutcome]:
        journals.check()
        tag = self._tag()
        found = [refreshed(tag.files, part, tag.digest if tag.digest == tag.pushed else "") for part in parts]
        moved = tag.report_drift()
        return [PartOutcome(drift=[*moved, *drift], state=state) for drift, state in found]

    def has_arrived(self, receipt: str) -> bool:
        tag = self._tag()
        if tag.digest == receipt:
            tag.confirm(receipt)
        return tag.digest == receipt

    def adopt(self, live_desired: Desired, state: State, onto: Config) -> str:
        found = state["Data"].get("Found")
        if found in (None, live_desired.config.text):
            raise ProviderError("The artifact has no other text for this unit, so there is nothing to adopt.")
        return merged(live_desired.config, next(iter(files_in(state))), found, onto)

    def live(self, state: State) -> Live:
        return live_of(state, FILE, {"digest": state.get("Data", {}).get("Digest", "")})
