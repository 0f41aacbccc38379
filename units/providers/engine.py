"""The base class of providers. It implements `Driver` by calling the provider's resource types."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from functions.formats.yaml.dump import to_yaml
from functions.model.config import Config
from functions.paths import format_path
from functions.toolchains.kubernetes.types import TOOLCHAIN
from units.providers import discovery, planning
from units.providers.adoption import adopt_into
from units.providers.changes import masked, property_changes
from units.providers.desired import check_resources
from units.providers.driver import Desired, Driver, Journal, Options
from units.providers.entries import DesiredResource, Kind, observed_inputs
from units.providers.errors import CheckError, ProviderError, SettingError
from units.providers.records import (
    Drift,
    Found,
    Identity,
    IdentitySchema,
    Imported,
    ListSchema,
    Live,
    LiveResource,
    Plan,
    Query,
    State,
    Step,
)
from units.providers.registry import get_driver
from units.providers.resources import ProviderContext, ResourceType
from units.providers.schema import facts, validate_schema
from units.providers.session import Session


class Provider(Driver, ProviderContext):
    """Name the `resource_types` and write `test_connection`. Schemas are validated when the class is defined."""

    toolchains: ClassVar[tuple[str, ...]] = (TOOLCHAIN,)
    resource_types: ClassVar[Sequence[type[ResourceType[Any]]]] = ()

    def __init_subclass__(cls) -> None:
        if len({kind.name for kind in cls.resource_types}) < len(cls.resource_types):
            raise ProviderError(f"{cls.name} has two resource types of one name")
        for kind in cls.resource_types:
            validate_schema(kind.name, kind.attributes)
            validate_schema(f"{kind.name} list", kind.list_config or {})
            if kind.list_config is not None and kind.list is ResourceType.list:
                raise ProviderError(f"{kind.name} has a list_config, but no `list`")
            if kind.identity:
                kind.identity.validate(kind.name)
            elif kind.list_config is not None:
                raise ProviderError(f"{kind.name} needs an identity to be listed")
            elif kind.find is ResourceType.find:
                raise ProviderError(f"{kind.name} needs an identity or `find`, to read back an interrupted create")

    @classmethod
    def identity_schemas(cls) -> list[IdentitySchema]:
        return [kind.identity.record(kind.name) for kind in cls.resource_types if kind.identity]

    @classmethod
    def list_schemas(cls) -> list[ListSchema]:
        kinds = cls.resource_types
        return [{"ResourceType": k.name, "Config": facts(k.list_config)} for k in kinds if k.list_config is not None]

    def resource_type(self, name: str) -> Kind:
        for kind in self.resource_types:
            if kind.name == name:
                return kind(self)
        raise ProviderError(f"{self.name} has no resource type {name}")

    def type_of_identity(self, identity: Identity) -> Kind:
        return self.resource_type(identity["ResourceType"])

    def listable_types(self, query: Query) -> Sequence[Kind]:
        listable = [schema["ResourceType"] for schema in self.list_schemas()]
        names = query.get("ResourceTypes") or listable
        if others := [name for name in names if name not in listable]:
            raise SettingError("ResourceTypes", f"{others[0]!a} cannot be listed")
        return [self.resource_type(name) for name in names]

    def of_record(self, name: str) -> "Provider":
        """The provider that a state entry names as its writer, with this target's settings."""
        if name == self.name:
            return self
        driver = get_driver(name)
        if not issubclass(driver, Provider):
            raise ProviderError(f"The state was written by {name}, which has no resource types.")
        return driver(*driver.validate(self.config, self.credentials))

    def _prepare(
        self, session: Session, desired: Desired, options: Options
    ) -> tuple[dict[str, DesiredResource], list[Step]]:
        self.options, self.resources = options, desired.config.resources
        wanted = check_resources(session, self.resources)
        session.read_all()
        return wanted, planning.steps(session, wanted)

    def plan(self, desired: Desired, state: State, options: Options) -> Plan:
        session = Session(self, state)
        try:
            _, steps = self._prepare(session, desired, options)
        except CheckError as error:
            return {"Steps": [], "Failures": error.failures, "Warnings": session.warnings}
        return {"Steps": steps, "Failures": [], "Warnings": session.warnings}

    def apply(self, desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        session = Session(self, state, journal)
        wanted, steps = self._prepare(session, desired, options)
        options.permit(steps)
        for item in wanted.values():
            if item.identity:
                journal.claim(item.identity)
        actions = {step["Resource"]: step["Action"] for step in steps}
        order = planning.deletion_order(session.entries)
        # First delete the resources that are replaced. Before those, delete any resource that depends on one of them
        # and is to be deleted anyway.
        early: list[str] = []
        for key in reversed(order):
            in_the_way = any(other in early for other in session.entries[key]["DependsOn"])
            if actions.get(key) == "Replace" or (actions.get(key) == "Delete" and in_the_way):
                early.append(key)
        for key in reversed(early):
            session.delete(key)
        for key, item in wanted.items():
            if key not in actions:
                session.entries[key].update(session.entry_for(item))
            elif actions[key] == "Update":
                session.update(key, item)
            else:
                session.create(key, item)
        for key in order:
            if key not in wanted and key not in early:
                session.delete(key)
        session.save()
        return {"Steps": steps, "Failures": [], "Warnings": session.warnings}

    def destroy(self, live_desired: Desired, state: State, journal: Journal, options: Options) -> Plan:
        self.options, self.resources = options, ()
        session = Session(self, state, journal)
        session.read_all()
        steps = planning.steps(session, {})
        for step in steps:
            session.delete(step["Resource"])
        session.save()
        return {"Steps": steps, "Failures": [], "Warnings": []}

    def refresh(self, live_desired: Desired, state: State, journal: Journal) -> list[Drift]:
        session = Session(self, state, journal)
        session.read_all()
        session.save()
        drift: list[Drift] = []
        for key, entry in session.entries.items():
            kind, gone = session.kind(entry), entry["Gone"]
            changes = [] if gone else property_changes(kind, entry["Inputs"], observed_inputs(kind, entry))
            if gone or changes:
                drift.append(
                    {
                        "Resource": key,
                        "ResourceType": entry["Type"],
                        "ResourceName": entry["Name"],
                        "Gone": gone,
                        "Properties": changes,
                    }
                )
        return drift

    def adopt(self, live_desired: Desired, state: State, onto: Config) -> str:
        session = Session(self, state)
        return adopt_into(onto, {key: (session.kind(e), e) for key, e in session.entries.items() if e["Outs"]})

    def live(self, state: State) -> Live:
        session = Session(self, state)
        resources: list[LiveResource] = []
        for key, entry in session.entries.items():
            if entry.get("Gone") or entry.get("Pending") == "Create":
                continue
            kind = session.kind(entry)
            resources.append(
                {
                    "Resource": key,
                    "ResourceType": entry["Type"],
                    "ResourceName": entry["Name"],
                    "Identity": entry["Identity"],
                    "Outputs": kind.document(entry["Name"], masked(kind, entry["Outs"])),
                    "Rollout": kind.rollout(entry["Outs"]),
                    "Attributes": facts(kind.attributes, f"{format_path(kind.root)}." if kind.root else ""),
                }
            )
        text = "---\n".join(to_yaml(resource["Outputs"]).rstrip("\n") + "\n" for resource in resources)
        return {"Resources": resources, "LiveState": text}

    def discover(self, query: Query) -> Iterator[Found]:
        return discovery.discover(Session(self, {}), self.listable_types(query), query)

    def import_(self, identities: Sequence[Identity], *, include_secrets: bool = False) -> Imported:
        return discovery.import_resources(Session(self, {}), identities, include_secrets)
