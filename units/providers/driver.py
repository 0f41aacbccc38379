"""One kind of target. This interface is all that the rest of Hedgerow knows of providers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from functions.model.config import Config
from functions.values import Value, canonical
from units.providers.claims import Ledger, Sited
from units.providers.errors import ProviderError, SettingError, scrub
from units.providers.parts import (
    Desired,
    Journal,
    Journals,
    LeftError,
    Options,
    Part,
    PartOutcome,
    Shipment,
    destructive,
    guarded,
)
from units.providers.records import (
    Drift,
    Found,
    Identity,
    IdentitySchema,
    Imported,
    Json,
    ListSchema,
    Live,
    Plan,
    Query,
    State,
    Step,
)

__all__ = ["Desired", "Driver", "Journal", "Options", "Setting", "destructive", "guarded", "identity_key"]

MAX_SETTING_LENGTH = 100_000
_KINDS: dict[str, type] = {"string": str, "text": str, "bool": bool, "int": int, "list": list, "map": dict}


@dataclass(frozen=True)
class Setting:
    """A field of a target's Config or Credentials. `text` has several lines; lists and maps hold strings."""

    name: str
    help: str = ""
    kind: Literal["string", "text", "bool", "int", "list", "map"] = "string"
    required: bool = False
    default: Value = None
    repoints: bool = False  # changing it points the target at another cluster, account or repository
    secret: bool = True  # of a credential: false for one, such as a user name, that messages may show


class Driver(Sited, ABC):
    """Methods raise ProviderError, never change the state they are given, and save each new one to the journal."""

    name: ClassVar[str]
    version: ClassVar[str]
    toolchains: ClassVar[tuple[str, ...]] = ()  # none means any
    config_fields: ClassVar[tuple[Setting, ...]] = ()
    credential_fields: ClassVar[tuple[Setting, ...]] = ()
    workers_only: ClassVar[bool] = False  # its connection test and schemas start a program, so a worker answers them
    # Its `_many` methods get all of a run's units on the target at once. Otherwise a run gives them one at a time.
    takes_many: ClassVar[bool] = False
    # Each write replaces all that the target holds. It gets a stored `ledger`, and runs on the target take turns.
    keeps_ledger: ClassVar[bool] = False
    # A target's units are the files of one whole with one state, so they ship only by releases. Needs `takes_many`.
    shares_state: ClassVar[bool] = False

    def __init__(self, config: Json, credentials: Json) -> None:
        """Opens no connection."""
        self.config, self.credentials = config, credentials
        self.ledger = Ledger()

    @classmethod
    def for_config(cls, config: Json) -> type["Driver"]:
        """The class that works a target with this Config, if the provider has more than one way of working."""
        return cls

    @classmethod
    def disabled_reason(cls) -> str:
        """Empty if the operator lets targets use this provider."""
        return ""

    @classmethod
    def validate(cls, config: Value, credentials: Value) -> tuple[Json, Json]:
        """The config and credentials with their defaults filled in, or a SettingError. Opens no connection."""
        return cleaned_settings("Config", cls.config_fields, config), cleaned_settings(
            "Credentials", cls.credential_fields, credentials
        )

    @classmethod
    def repointing_fields(cls) -> list[str]:
        return [field.name for field in cls.config_fields if field.repoints]

    @classmethod
    def pinned_settings(cls, config: Json) -> Json:
        """What a release remembers of where the target points. A new field in it would bar rollbacks to older ones."""
        return {name: config.get(name) for name in cls.repointing_fields()}

    @classmethod
    def keeps_paths(cls, config: Json) -> bool:
        """Whether units of every toolchain go to the paths that their files came from."""
        return False

    @classmethod
    def destination(cls, config: Json, *, space: str, unit: str, path: str, extension: str) -> str:
        """Where on the target a unit of these names goes, if its names decide that. Moving it voids approvals."""
        return ""

    @classmethod
    def holds_data(cls, step: Step) -> bool:
        """Whether a release may delete or replace the step's resource only if a person names it."""
        return False

    @classmethod
    def is_foundation(cls, desired: Desired) -> bool:
        """Whether other units may need this one without a link that says so. A release then applies it early."""
        return False

    @classmethod
    def identity_schemas(cls) -> list[IdentitySchema]:
        return []

    @classmethod
    def list_schemas(cls) -> list[ListSchema]:
        return []

    @classmethod
    def can_discover(cls) -> bool:
        return bool(cls.list_schemas())

    @classmethod
    def can_import(cls) -> bool:
        return cls.import_ is not Driver.import_

    def schemas(self) -> tuple[list[IdentitySchema], list[ListSchema]]:
        """The identity and list schemas of this target. Override it if the resource types depend on the Config."""
        return self.identity_schemas(), self.list_schemas()

    def scrub(self, message: str, *secrets: Value) -> str:
        public = {field.name for field in self.credential_fields if not field.secret}
        return scrub(message, [*(value for name, value in self.credentials.items() if name not in public), *secrets])

    def close(self) -> None:
        """Release connections and files. Call it when the run ends."""

    @abstractmethod
    def test_connection(self) -> str:
        """Contact the target, and return one line that describes it."""

    @abstractmethod
    def plan(self, desired: Desired, state: State, options: Options) -> Plan: ...

    @abstractmethod
    def apply(self, desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        """Returns what was done."""

    def plan_destroy(self, live_desired: Desired, state: State, options: Options) -> Plan:
        """What `destroy` would do. It writes nothing. This default lists what the state holds."""
        steps: list[Step] = [
            {
                "Resource": each["Resource"],
                "ResourceType": each["ResourceType"],
                "ResourceName": each["ResourceName"],
                "Action": "Delete",
                "Properties": [],
            }
            for each in self.live(state)["Resources"]
        ]
        warning = "This lists what the last apply or refresh recorded."
        return options.claims.review({"Steps": steps, "Failures": [], "Warnings": [warning]}, {})

    @abstractmethod
    def destroy(self, live_desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        """Delete all that the state holds. `live_desired` is the revision last applied or attempted."""

    @abstractmethod
    def refresh(self, live_desired: Desired, state: State, journal: Journal) -> list[Drift]: ...

    @abstractmethod
    def adopt(self, live_desired: Desired, state: State, onto: Config) -> str:
        """The text of `onto` with the drift that the last refresh saved."""

    @abstractmethod
    def live(self, state: State) -> Live:
        """Opens no connection."""

    def plan_many(self, parts: Sequence[Part]) -> list[PartOutcome]:
        """An outcome for each part, in their order. An error that is raised counts for all, here and below."""

        def plan(part: Part) -> PartOutcome:
            make = self.plan_destroy if part.remove else self.plan
            return PartOutcome(make(part.desired, part.state, part.options))

        return _one_by_one(parts, plan)

    def write_many(self, shipment: Shipment) -> list[PartOutcome]:
        """Apply or destroy each part."""

        def write(part: Part) -> PartOutcome:
            carry_out = self.destroy if part.remove else self.apply
            plan = carry_out(part.desired, part.state, shipment.journals.of(part), part.options)
            return PartOutcome(plan, drift=plan.pop("Drift", []))

        return _one_by_one(shipment.parts, write, whole=shipment.whole)

    def refresh_many(self, parts: Sequence[Part], journals: Journals) -> list[PartOutcome]:
        return _one_by_one(
            parts, lambda part: PartOutcome(drift=self.refresh(part.desired, part.state, journals.of(part)))
        )

    def has_arrived(self, receipt: str) -> bool:
        """Whether the write that `Journals.expect` announced took effect. Asked after a worker has died."""
        return False

    def discover(self, query: Query) -> Iterator[Found]:
        """List the target's resources. Pages are fetched only as the caller reads."""
        raise ProviderError(f"{self.name} targets cannot list resources.")

    def import_(self, identities: Sequence[Identity], *, include_secrets: bool = False) -> Imported:
        """Turn existing resources into the text and state of one unit. The caller claims the state's identities."""
        raise ProviderError(f"{self.name} targets cannot import resources.")


def _one_by_one(
    parts: Sequence[Part], work: Callable[[Part], PartOutcome], *, whole: bool = False
) -> list[PartOutcome]:
    outcomes, failed = [], set[Part]()
    for part in parts:
        try:
            if not failed.isdisjoint(parts if whole else part.after):
                raise LeftError
            outcomes.append(work(part))
        except ProviderError as error:
            failed.add(part)
            outcomes.append(PartOutcome(error=error))
    return outcomes


def seconds_setting(variable: str, default: int) -> int:
    """A time limit that the operator sets in the environment."""
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise ProviderError(f"{variable} must be a whole number of seconds, at least 1.")
    return int(text)


def identity_key(identity: Identity) -> str:
    return canonical([identity["ResourceType"], identity["Values"]])


def cleaned_settings(group: str, fields: Sequence[Setting], given: Value) -> Json:
    """What was given for `fields`, with their defaults, or a SettingError that names a field of `group`."""
    if not isinstance(given, Mapping):
        raise SettingError(group, "must be an object")
    names = [field.name for field in fields]
    for name in given:
        if name not in names:
            raise SettingError(group, f"{name!a:.80} is not one of its fields ({', '.join(names) or 'none'})")
    cleaned = {}
    for field in fields:
        value = field.default if given.get(field.name) in (None, "") else given[field.name]
        if value is not None:
            cleaned[field.name] = _checked(f"{group}.{field.name}", field, value)
        elif field.required:
            raise SettingError(f"{group}.{field.name}", "is required")
    return cleaned


def _checked(path: str, field: Setting, value: Value) -> Value:
    if type(value) is not _KINDS[field.kind]:
        raise SettingError(path, f"must be of type {field.kind}")
    if isinstance(value, int):
        return value
    texts: list[Value] = (
        [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else [value]
    )
    if not all(isinstance(text, str) for text in texts):
        raise SettingError(path, "must hold only strings")
    if sum(map(len, texts)) > MAX_SETTING_LENGTH:
        raise SettingError(path, f"is longer than {MAX_SETTING_LENGTH} characters")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for text in texts for char in text):
        raise SettingError(path, "has a character that is not allowed")
    return value
