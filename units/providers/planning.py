"""Compare the text's resources with the state, and list the steps of an apply."""

from fnmatch import fnmatchcase

from functions.paths import format_path
from units.providers.changes import property_changes
from units.providers.desired import failure, in_order
from units.providers.driver import identity_key
from units.providers.entries import DesiredResource, Entry, digests, observed_inputs, storable, write_only
from units.providers.errors import MASK, CheckError, ProviderError, UnavailableError
from units.providers.records import Action, Failure, PropertyChange, Step
from units.providers.schema import left_to_target
from units.providers.session import Session


def match(session: Session, wanted: dict[str, DesiredResource]) -> None:
    """A resource that is renamed in the text but names the same object keeps that object."""
    keys = {identity_key(item.identity): key for key, item in wanted.items() if item.identity}
    owned = {key: identity_key(entry["Identity"]) for key, entry in session.entries.items() if entry["Identity"]}
    moves = {key: keys[identity] for key, identity in owned.items() if identity in keys}
    for key in session.entries.keys() - moves.keys():
        free = key
        while free in moves.values() or (free != key and free in session.entries):
            free += " (former)"
        moves[key] = free
    for entry in session.entries.values():
        entry["DependsOn"] = [moves[key] for key in entry["DependsOn"] if key in moves]
    session.entries = {moves[key]: entry for key, entry in session.entries.items()}


def deletion_order(entries: dict[str, Entry]) -> list[str]:
    """Dependents first. If an interrupted apply left a cycle of old and new dependencies, newest first."""
    try:
        return in_order({key: entry["DependsOn"] for key, entry in entries.items()})[::-1]
    except ValueError:
        return list(entries)[::-1]


def steps(session: Session, wanted: dict[str, DesiredResource]) -> list[Step]:
    match(session, wanted)
    found: list[Step] = []
    failures: list[Failure] = []
    for key, item in wanted.items():
        try:
            action, properties = _compare(session, key, item)
        except UnavailableError:
            raise
        except ProviderError as error:
            failures.append(failure(item.resource, "", str(error)))
            continue
        if action:
            found.append(_step(key, session.entry_for(item), action, properties))
    if failures:
        raise CheckError(failures)
    for key in deletion_order(session.entries):
        if key not in wanted:
            entry = session.entries[key]
            found.append(_step(key, entry, "Delete", property_changes(session.kind(entry), entry["Inputs"], {})))
    return found


def _step(key: str, entry: Entry, action: Action, properties: list[PropertyChange]) -> Step:
    return {
        "Resource": key,
        "ResourceType": entry["Type"],
        "ResourceName": entry["Name"],
        "Action": action,
        "Properties": properties,
    }


def _compare(session: Session, key: str, item: DesiredResource) -> tuple[Action | None, list[PropertyChange]]:
    kind, entry = item.kind, session.entries.get(key)
    if entry is None or entry.get("Gone"):
        _refuse_existing(session, item)
        return "Create", property_changes(kind, {}, item.inputs) + _unknown(item, [])
    before, after = observed_inputs(kind, entry), storable(kind, item.inputs)
    if kind.attributes:  # once the text stops setting a computed value, the target chooses it again
        managed = {name: old for name, old in before.items() if not kind.attributes[name].computed}
        before = storable(kind, kind.observed(managed | after, entry["Outs"]))
    diff = session.call("", kind.diff, entry["ID"], before, after)
    properties = property_changes(kind, *(diff.compared or (before, after)), diff.replaces) if diff.changes else []
    earlier = entry.get("Digests", {})
    now = digests(kind, item.inputs, earlier)
    for place in write_only(kind, item.inputs):
        if now[format_path(place)] != earlier.get(format_path(place)):
            change: PropertyChange = {"Path": format_path((*kind.root, *place)), "After": MASK, "Sensitive": True}
            if format_path(place) in diff.replaces:
                change["ForcesReplacement"] = True
            properties.append(change)
    known = entry["Identity"]["Values"] if entry["Identity"] else {}
    moved = item.identity and any(known.get(name, value) != value for name, value in item.identity["Values"].items())
    if moved:
        _refuse_existing(session, item)
    replaced = moved or any(change.get("ForcesReplacement") for change in properties)
    if not (replaced or diff.changes or properties):
        return None, []
    return "Replace" if replaced else "Update", properties + _unknown(item, list(diff.stables))


def _refuse_existing(session: Session, item: DesiredResource) -> None:
    # Refuse now, or recovery after a crash would mistake someone else's object for one that this unit created.
    if not item.kind.takes_over and session.call("", item.kind.find, item.inputs):
        raise ProviderError("it exists already; import it to manage it")


def _unknown(item: DesiredResource, stables: list[str]) -> list[PropertyChange]:
    return [
        {"Path": format_path((*item.kind.root, *place)), "KnownAfterApply": True}
        for place in left_to_target(item.kind.attributes, item.inputs)
        if not any(fnmatchcase(format_path(place), path) for path in stables)
    ]
