"""One workload's replicas, images and environment variables: read for a form, and set by the catalog's functions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from functions.api import EMPTY_CONTEXT
from functions.engine.function import FUNCTIONS
from functions.errors import EngineError
from functions.model.config import Config
from functions.model.draft import Unit
from functions.model.resource import Resource
from functions.toolchains.kubernetes.pods import containers
from functions.toolchains.kubernetes.types import POD_SPECS, SCALABLE, TOOLCHAIN
from functions.values import Value, as_text, lookup

SETTERS = ("set-replicas", "set-image", "set-env-var", "set-env")


@dataclass(frozen=True)
class Variable:
    name: str
    value: str
    source: str  # the kind of its valueFrom, if it has one

    @property
    def multiline(self) -> bool:
        return "\n" in self.value or "\r" in self.value


@dataclass(frozen=True)
class Container:
    name: str
    is_init: bool
    image: str
    variables: list[Variable]


class Workload:
    def __init__(self, config: Config, resource: Resource) -> None:
        self._config, self.resource = config, resource

    @property
    def scalable(self) -> bool:
        return self.resource.type in SCALABLE

    @property
    def replicas(self) -> str:
        return _text(self.resource.get(("spec", "replicas")))

    @property
    def containers(self) -> list[Container]:
        return [
            Container(
                _text(resource.get((*place, "name"))),
                place[-2] == "initContainers",
                _text(resource.get((*place, "image"))),
                _variables(resource.get((*place, "env"))),
            )
            for resource, place in containers(self._alone())
        ]

    def changed(self, setter: str, arguments: Sequence[str]) -> Config:
        """The whole unit, after one of SETTERS has run on this workload and on no other."""
        if setter not in SETTERS or len(arguments) != len(FUNCTIONS[setter].parameters):
            raise EngineError("the form has no such setting")
        function, unit, values = FUNCTIONS[setter], self._alone(), []
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            try:
                values.append(parameter.cast(argument))
            except EngineError as error:
                raise EngineError(f"{parameter.name}: {error}") from None
        function.run(unit, *values)
        return unit.written()

    def _alone(self) -> Unit:
        place = self.resource.place
        return Unit(self._config, EMPTY_CONTEXT, conditions=[lambda other, _: getattr(other, "place", None) == place])


def workloads(config: Config) -> dict[str, Workload]:
    """The unit's workloads, keyed by a label that stays the same while other parts of the text change."""
    found = {}
    seen: Counter[str] = Counter()
    for resource in config.resources if config.toolchain.name == TOOLCHAIN else ():
        if resource.type in POD_SPECS:
            label = f"{resource.type.rpartition('/')[2]} {resource.name.removeprefix('/')}"
            seen[label] += 1
            found[label if seen[label] == 1 else f"{label} ({seen[label]})"] = Workload(config, resource)
    return found


def _variables(env: Value) -> list[Variable]:
    """The container's variables. If a name is repeated, keep the last entry, as Kubernetes does."""
    found = {}
    for entry in env if isinstance(env, list) else ():
        if name := _text(lookup(entry, ("name",))):
            origin = lookup(entry, ("valueFrom",))
            source = ", ".join(map(str, origin)) if isinstance(origin, dict) else ""
            found[name] = Variable(name, _text(lookup(entry, ("value",))), source)
    return list(found.values())


def _text(value: Value) -> str:
    return "" if value is None else as_text(value)
