"""What the objects of one run share: the connection to the cluster, and the unit that is being applied."""

from functools import cached_property

from functions.model.resource import Resource
from functions.toolchains.kubernetes.types import CRD
from functions.values import Value, same
from units.providers.driver import Journal
from units.providers.engine import Provider
from units.providers.kubernetes import checks, ownership
from units.providers.kubernetes.catalog import Catalog
from units.providers.kubernetes.client import Client
from units.providers.kubernetes.drift import seen
from units.providers.records import Json


class ClusterProvider(Provider):
    """The part of the Kubernetes driver that `KubernetesObject` uses."""

    def __init__(self, config: Json, credentials: Json) -> None:
        super().__init__(config, credentials)
        self.namespace: str = config.get("Namespace", "default")
        self.manager = ownership.manager_of("", "")
        self.ids: dict[str, str] = {}  # the id in state of each of the unit's objects, by uid
        self.applied: dict[str, Json] = {}  # and the text that was last applied to it
        self.importing = False
        self._journal: Journal | None = None

    @cached_property
    def client(self) -> Client:
        return Client(self.config, self.credentials, self.keep_going)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.client)

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()

    def keep_going(self) -> None:
        """For waits: raises if the run is cancelled or has lost its lease."""
        if self._journal:
            self._journal.check()

    @property
    def expected(self) -> list[Resource]:
        """The unit's resources, and in a release's plan those that earlier units will have applied."""
        return [*self.resources, *self.options.alongside]

    def definition_of(self, body: Json) -> Value:
        """The expected CustomResourceDefinition of this kind, if there is one."""
        return next((r.data for r in self.expected if r.type == CRD and checks.defines(r.data, body)), None)

    def definition_changes(self, body: Json) -> bool:
        definition = self.definition_of(body)
        if definition is None or any(checks.text_faults(definition)):
            return False
        kind = self.catalog.exact(definition["apiVersion"], definition["kind"])
        live = kind and self.client.find(kind.path(name=definition["metadata"]["name"]))
        return not (live and same(seen(definition["spec"], live["spec"], ("spec",)), definition["spec"]))
