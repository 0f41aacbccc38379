"""Compare the text's resources with the state, and list the steps of an apply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial

from functions.mutations.keyed import counterparts
from functions.paths import format_path
from functions.values import Value
from units.providers.changes import property_changes
from units.providers.claims import Claims
from units.providers.desired import failure, in_order, refuse
from units.providers.driver import identity_key
from units.providers.entries import DesiredResource, Entry, Kind, digests, observed_inputs, storable, write_only
from units.providers.errors import MASK, CheckError, ProviderError, UnavailableError
from units.providers.keeping import keep_policy
from units.providers.records import Action, Failure, Identity, PropertyChange, Step
from units.providers.resources import Contents, Outcome
from units.providers.schema import left_to_target
from units.providers.session import Session
from units.providers.shown import digest, some_names
from units.providers.steps.rivals import respect_claims


@dataclass
class Planned:
    steps: list[Step] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # no longer wanted, but they stay on the target
    holding: list[str] = field(default_factory=list)  # deletions that stored data goes with
    seen: dict[str, list[Value]] = field(default_factory=dict)  # by resource, what the steps rest on

    @property
    def basis(self) -> str:
        return digest(self.seen)

    def with_action(self, action: Action) -> list[str]:
        return [step["Resource"] for step in self.steps if step["Action"] == action]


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


def plan(session: Session, wanted: dict[str, DesiredResource], claims: Claims, unwanted_because: str) -> Planned:
    match(session, wanted)
    planned = Planned()
    for key, entry in session.entries.items():
        held = None if entry.get("Gone") else observed_inputs(session.kind(entry), entry)
        planned.seen[key] = [entry["ID"], held]
    failures: list[Failure] = []
    for key, item in wanted.items():
        try:
            exists = key in session.entries and not session.entries[key].get("Gone")
            if step := (_change if exists else _creation)(session, planned, key, item):
                planned.steps.append(step)
        except UnavailableError:
            raise
        except CheckError as error:
            failures += error.failures
        except ProviderError as error:
            failures.append(failure(item.resource, "", str(error)))
        session.warn(key, item.kind)
    if failures:
        raise CheckError(failures)
    _plan_removals(session, planned, wanted, claims, unwanted_because)
    planned.steps = respect_claims(session, claims, wanted, planned.steps)
    return planned


def prove_replacement(session: Session, key: str, item: DesiredResource, *, final: bool) -> None:
    entry, check = session.entries[key], partial(item.kind.check_replacement, final=final)
    found = session.call("", check, entry["ID"], entry["Inputs"] | entry["Outs"], item.inputs)
    refuse(session, item.resource, item.kind, found)


def _step(key: str, entry: Entry, action: Action, properties: list[PropertyChange]) -> Step:
    return {
        "Resource": key,
        "ResourceType": entry["Type"],
        "ResourceName": entry["Name"],
        "Action": action,
        "Properties": properties,
    }


def _creation(session: Session, planned: Planned, key: str, item: DesiredResource) -> Step:
    kind = item.kind
    step = _step(key, session.entry_for(item), "Create", property_changes(kind, {}, item.inputs))
    if found := _occupant(session, item):
        after = storable(kind, item.inputs)
        before = storable(kind, kind.observed(after, storable(kind, found.outs)))
        diff = session.call("", kind.diff, found.id, before, after)
        sides = diff.compared or (before, after)
        overwritten = property_changes(kind, *sides) + _known_later(diff.unknown)
        step["Properties"] = [*{change["Path"]: change for change in (*step["Properties"], *overwritten)}.values()]
        step["TakesOver"] = True
        planned.seen[key] = [found.id, before, *(pair.old for pair in counterparts(*sides) if pair.old_place)]
    step["Properties"] += _unknown(item, [], new=not found)
    return step


def _change(session: Session, planned: Planned, key: str, item: DesiredResource) -> Step | None:
    kind, entry = item.kind, session.entries[key]
    before, after = observed_inputs(kind, entry), storable(kind, item.inputs)
    if kind.attributes:  # once the text stops setting a computed value, the target chooses it again
        managed = {name: old for name, old in before.items() if not kind.attributes[name].computed}
        before = storable(kind, kind.observed(managed | after, entry["Outs"]))
    diff = session.call("", kind.diff, entry["ID"], before, after)
    properties = property_changes(kind, *(diff.compared or (before, after)), diff.replaces) if diff.changes else []
    properties += _known_later(diff.unknown)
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
    forcing = [change["Path"] for change in properties if change.get("ForcesReplacement")]
    replaced = planned.with_action("Replace")
    holder = next((other for other in replaced if _contains(session, other, entry["Identity"])), None)
    planned.seen[key].append(storable(kind, kind.observed(after, entry["Outs"])))
    if not (moved or forcing or holder or diff.reason):
        if not (diff.changes or properties):
            return None
        return _step(key, session.entry_for(item), "Update", properties + _unknown(item, diff.stables, new=False))
    step = _step(key, session.entry_for(item), "Replace", properties + _unknown(item, diff.stables, new=True))
    if moved:
        step["Reason"] = "The text now names another object."
        if found := _occupant(session, item):
            step["TakesOver"] = True
            planned.seen[key].append(found.id)
    elif holder:
        step["Reason"] = f"It is deleted together with {holder}, which is replaced."
    else:
        step["Reason"] = session.scrub(diff.reason) or f"{', '.join(forcing)} cannot be changed in place."
    if policy := keep_policy(item.resource.data) or _keep_policy(kind, entry):
        step["Reason"] += f" It is annotated to be kept ({policy})."
    prove_replacement(session, key, item, final=False)
    contents = session.call("", kind.lost_with, entry["Outs"])
    if contents.kept:
        raise ProviderError(f"replacing it would delete what is annotated to be kept: {some_names(contents.kept)}")
    if policy or kind.guarded or contents.guarded:
        step["Guarded"] = True
    _record_loss(session, planned, key, kind, contents)
    return step


def _plan_removals(
    session: Session, planned: Planned, wanted: dict[str, DesiredResource], claims: Claims, reason: str
) -> None:
    staying = {key: item.identity for key, item in wanted.items()}
    unwanted = {key: session.entries[key] for key in deletion_order(session.entries) if key not in wanted}
    kinds = {key: session.kind(entry) for key, entry in unwanted.items()}
    policies = {key: _keep_policy(kinds[key], entry) for key, entry in unwanted.items() if not entry.get("Gone")}
    for key, policy in policies.items():
        if (identity := unwanted[key]["Identity"]) and (policy or claims.rival(identity)):
            staying[key] = identity
    for key, entry in unwanted.items():
        kind, spared = kinds[key], ""
        if policies.get(key):
            spared = f"it is annotated to be kept ({policies[key]})"
        elif not (entry.get("Gone") or key in staying):
            contents = session.call(key, kind.lost_with, entry["Outs"])
            inside = [
                other
                for other, identity in staying.items()
                if identity and kind.takes_along(entry["Outs"], identity["Values"])
            ]
            if inside or contents.kept:
                spared = f"deleting it would also delete {some_names([*inside, *contents.kept])}"
            else:
                _record_loss(session, planned, key, kind, contents)
                planned.holding += [key] if kind.guarded or contents.guarded else []
        if spared:
            planned.left.append(key)
            session.warn(key, kind, f"It is left on the target and no longer managed, because {spared}.")
        else:
            planned.steps.append(step := _step(key, entry, "Delete", property_changes(kind, entry["Inputs"], {})))
            step["Reason"] = reason


def _keep_policy(kind: Kind, entry: Entry) -> str:
    documents = (kind.document(entry["Name"], entry[side]) for side in ("Inputs", "Outs"))
    return entry.get("Kept") or keep_policy(*documents)


def _contains(session: Session, key: str, other: Identity | None) -> bool:
    entry = session.entries[key]
    return bool(other and session.kind(entry).takes_along(entry["Outs"], other["Values"]))


def _record_loss(session: Session, planned: Planned, key: str, kind: Kind, contents: Contents) -> None:
    planned.seen[key].append(contents.values)
    along = [f"These are not this unit's, and are deleted with it: {some_names(contents.others)}."]
    session.warn(key, kind, *(along if contents.others else ()))


def _occupant(session: Session, item: DesiredResource) -> Outcome | None:
    found = session.call("", item.kind.occupant, item.inputs)
    # Refuse now, or recovery after a crash would mistake someone else's object for one that this unit created.
    if found and not item.kind.takes_over:
        raise ProviderError("it exists already; import it to manage it")
    return found


def _unknown(item: DesiredResource, stables: Sequence[str], *, new: bool) -> list[PropertyChange]:
    paths = [
        format_path((*item.kind.root, *place))
        for place in left_to_target(item.kind.attributes, item.inputs)
        if not any(fnmatchcase(format_path(place), path) for path in stables)
    ]
    paths += item.kind.known_after_create(item.inputs) if new else ()
    return _known_later(paths)


def _known_later(paths: Sequence[str]) -> list[PropertyChange]:
    return [{"Path": path, "KnownAfterApply": True} for path in paths]
