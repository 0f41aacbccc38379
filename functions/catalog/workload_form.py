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
from functions.paths import format_path
from functions.toolchains.kubernetes.pods import containers, pods
from functions.toolchains.kubernetes.types import POD_SPECS, SCALABLE, TOOLCHAIN
from functions.values import Place, Value, as_text, lookup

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
    name: str  # or, if it has none, its list and index
    is_init: bool
    image: str
    variables: list[Variable]


class Workload:
    def __init__(self, config: Config, resource: Resource, pod: Place) -> None:
        self._config, self.resource, self._pod = config, resource, pod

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
                name,
                place[-2] == "initContainers",
                _text(self.resource.get((*place, "image"))),
                _variables(self.resource.get((*place, "env"))),
            )
            for name, place in self._places().items()
        ]

    def _places(self) -> dict[str, Place]:
        found: dict[str, Place] = {}
        for resource, place in containers(self._alone()):
            if place[:-2] == self._pod:
                found.setdefault(_text(resource.get((*place, "name"))) or format_path(place[-2:]), place)
        return found

    def changed(self, setter: str, arguments: Sequence[str]) -> Config:
        """The whole unit, after one of SETTERS has run on this workload and on no other."""
        if setter not in SETTERS or len(arguments) != len(FUNCTIONS[setter].parameters):
            raise EngineError("the form has no such setting")
        function, unit, values = FUNCTIONS[setter], self._alone(), []
        place = None if self.resource.type in POD_SPECS else self._places().get(arguments[0])
        if place and not self.resource.get((*place, "name")):
            arguments = ["*", *arguments[1:]]
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            try:
                values.append(parameter.cast(argument))
            except EngineError as error:
                raise EngineError(f"{parameter.name}: {error}") from None
        function.run(unit, *values)
        if place:
            # The function also reached this container's namesakes in the resource, so take over this one alone.
            changed, unit = unit.resources[0].get(place), self._alone()
            unit.resources[0].set(place, changed)
        return unit.written()

    def _alone(self) -> Unit:
        place = self.resource.place
        return Unit(self._config, EMPTY_CONTEXT, conditions=[lambda other, _: getattr(other, "place", None) == place])


def workloads(config: Config) -> dict[str, Workload]:
    """The unit's workloads, keyed by a label that stays the same while other parts of the text change."""
    found = {}
    seen: Counter[str] = Counter()
    for resource, pod in pods(Unit(config, EMPTY_CONTEXT)) if config.toolchain.name == TOOLCHAIN else ():
        label = f"{resource.type.rpartition('/')[2]} {resource.name.removeprefix('/')}"
        seen[label] += 1
        found[label if seen[label] == 1 else f"{label} ({seen[label]})"] = Workload(config, resource, pod)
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
