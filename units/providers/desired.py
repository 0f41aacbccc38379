"""A unit's resources, checked and put in dependency order."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from functions.errors import EngineError
from functions.model.resource import Resource
from functions.paths import format_path
from units.providers.changes import text_path
from units.providers.driver import identity_key
from units.providers.entries import DesiredResource, Kind, identity_of, secrets_in
from units.providers.errors import CheckError, ProviderError, UnavailableError
from units.providers.records import Failure
from units.providers.resources import CheckFailure
from units.providers.schema import PROVIDER_KEY, faults, normalized, with_defaults
from units.providers.session import Session

DEPENDS_ON = ("metadata", "annotations", "config.kubernetes.io/depends-on")


def failure(resource: Resource, path: str, reason: str) -> Failure:
    try:
        line = resource.line(path)
    except EngineError:  # a provider's property need not be a well-formed path
        line = resource.line()
    return {"Resource": str(resource), "Path": path, "Reason": reason, "Line": line}


def refuse(session: Session, resource: Resource, kind: Kind, found: Sequence[CheckFailure]) -> None:
    """Raise a provider's failures, if there are any, at their lines."""
    if found:
        raise CheckError([failure(resource, text_path(kind, f.property), session.scrub(f.reason)) for f in found])


def check_resources(session: Session, resources: Sequence[Resource]) -> dict[str, DesiredResource]:
    """Check the resources and put them in dependency order. Raises one CheckError with the failures of all."""
    wanted: dict[str, DesiredResource] = {}
    owners: dict[str, str] = {}
    failures: list[Failure] = []
    for resource in resources:
        key = str(resource)
        try:
            item = _check(session, resource)
            if key in wanted or (item.identity and owners.setdefault(identity_key(item.identity), key) != key):
                raise ProviderError("another resource of the unit names the same object")
            wanted[key] = item
        except CheckError as error:
            failures += error.failures
        except UnavailableError:
            raise
        except ProviderError as error:
            failures.append(failure(resource, "", str(error)))
    if failures:
        raise CheckError(failures)
    _connect(wanted, session.warnings)
    try:
        return {key: wanted[key] for key in in_order({key: item.needs for key, item in wanted.items()})}
    except CycleError as error:
        cycle = error.args[1][::-1]
        reason = f"these depend on each other: {' -> '.join(cycle)}"
        raise CheckError([failure(wanted[cycle[0]].resource, format_path(DEPENDS_ON), reason)]) from None


def in_order(needs: Mapping[str, Sequence[str]]) -> list[str]:
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(needs, ()))
    for key, others in needs.items():
        sorter.add(key, *(other for other in others if other in needs))
    return list(sorter.static_order())


def _check(session: Session, resource: Resource) -> DesiredResource:
    kind = session.call("", session.provider.resource_type, resource.type)
    inputs = kind.inputs(resource)
    found = [*faults(kind.attributes, inputs)] if kind.attributes or not isinstance(inputs, dict) else []
    if isinstance(inputs, dict) and PROVIDER_KEY in inputs:
        found = [((PROVIDER_KEY,), "is reserved")]
    if found:
        raise CheckError([failure(resource, format_path((*kind.root, *place)), reason) for place, reason in found])
    inputs = normalized(kind.attributes, inputs, defaults=True)
    session.secrets += secrets_in(kind, inputs)
    answer = session.call("", kind.check, inputs)
    session.warn(str(resource), kind, *answer.warnings)
    refuse(session, resource, kind, answer.failures)
    inputs = normalized(kind.attributes, with_defaults(answer.defaults, inputs))
    session.secrets += secrets_in(kind, inputs)
    values = session.call("", kind.identify, inputs)
    return DesiredResource(resource, kind, inputs, None if values is None else identity_of(kind, values))


def _connect(wanted: dict[str, DesiredResource], warnings: list[str]) -> None:
    keys = {reference: key for key, item in wanted.items() for reference in _references_to(item)}
    for key, item in wanted.items():
        written = [part.strip() for part in str(item.resource.get(DEPENDS_ON) or "").split(",")]
        named = {keys.get(reference) for reference in written}
        item.needs = [
            name
            for name, other in wanted.items()
            if name in named or (name != key and item.kind.depends_on(item.inputs, other.resource.type, other.inputs))
        ]
        warnings += [
            f"{key} (line {item.resource.line(format_path(DEPENDS_ON))}) depends on {reference}, "
            "which is not in this unit, so the apply does not wait for it."
            for reference in dict.fromkeys(written)
            if reference and reference not in keys
        ]


def _references_to(item: DesiredResource) -> list[str]:
    """How the depends-on annotation may name a resource."""
    *api_version, kind = item.resource.type.split("/")
    group = api_version[0] if len(api_version) > 1 else ""
    namespace, _, name = item.resource.name.rpartition("/")
    if namespace:
        return [f"{group}/namespaces/{namespace}/{kind}/{name}"]
    from_target = item.identity["Values"].get("namespace", "") if item.identity else ""
    return [f"{group}/{kind}/{name}", f"{group}/namespaces/{from_target}/{kind}/{name}"]
