"""Whether an object has to be replaced, and whether it could be made again."""

from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

from functions.toolchains.kubernetes.types import CLAIM, CRD, NAMESPACE, VOLUME
from functions.values import Place, Value, lookup
from units.providers.kubernetes import refusals
from units.providers.kubernetes.client import ApiError
from units.providers.kubernetes.objects import RemoteObject
from units.providers.kubernetes.update import Update
from units.providers.records import Json
from units.providers.resources import CheckFailure, without

GUARDED = {CRD, CLAIM, VOLUME, NAMESPACE}
_REFUSED = "It would have to be replaced, and the cluster would refuse that"


def causes(update: Update, error: ApiError) -> list[CheckFailure]:
    """The immutable fields for which the update was refused. Without any, the refusal is a failure."""
    found = refusals.immutable(error, update.body)
    if found and _is(update.body, "PersistentVolumeClaim"):
        # Until a claim is bound, the server refuses another size in the words that it has for immutable fields.
        spec = {**(update.body.get("spec") or {}), "resources": update.live["spec"].get("resources")}
        with suppress(ApiError):
            replace(update, body={**update.body, "spec": spec}).preview()
            return []
    return found


def hidden_denial(update: Update) -> ApiError | None:
    """Admission's refusal of the rest of the update, which the server only asks for once no immutable field changes."""
    quiet, applied = replace(update, remote=replace(update.remote, warnings=[])), update.applied or update.body
    body, undone = update.body, set[Place]()
    while True:
        try:
            replace(quiet, body=body).preview()
        except ApiError as error:
            if refusals.is_denial(error):
                return None if _denies_creating(quiet, body) else error
            if body is applied:
                return None
            parts = {refusals.place_of(body, cause["field"])[:2] for cause in error.causes if cause.get("field")}
            body = applied if parts <= undone else _restored(body, applied, parts)
            undone |= parts
        else:
            return None


def _restored(body: Json, applied: Json, parts: Iterable[Place]) -> Json:
    for part in parts:
        body = without(body, [part], lookup(applied, part))
    return body


def _denies_creating(update: Update, body: Json) -> bool:
    """Such a rule is about what an object holds, not about changing it, and `prove_create` puts the new one to it."""
    try:
        update.remote.try_create(body, update.manager)
    except ApiError as error:
        return refusals.is_denial(error)
    return False


def prove_create(remote: RemoteObject, old: Json, body: Json, manager: str) -> list[CheckFailure]:
    """Find out whether the body could be created once the old object is gone. Raises the server's refusal."""
    try:
        remote.try_create(body, manager)
    except ApiError as error:
        # A Service's ports are allocated first, so one that the old Service holds hides every other fault.
        if not (_is(body, "Service") and "already allocated" in error.message):
            raise
        remote.try_create(_without_ports_of(old, body), manager)
    return _taken_address(remote, old, body) if _is(body, "Service") else []


def refused(error: ApiError, body: Json) -> list[CheckFailure]:
    hint = " (the quota needs room for the new object beside the old)" if "exceeded quota" in error.message else ""
    return [CheckFailure(each.property, f"{_REFUSED}: {each.reason}{hint}") for each in refusals.failures(error, body)]


def _is(body: Json, kind: str) -> bool:
    return (body["apiVersion"], body["kind"]) == ("v1", kind)


def _without_ports_of(old: Json, body: Json) -> Json:
    held = {port.get("nodePort") for port in old["spec"].get("ports", ())} | {old["spec"].get("healthCheckNodePort")}
    spec, freed = deepcopy(body["spec"]), set()
    for port in spec.get("ports") or ():
        # The second use of a port stays, since that is a fault of the text.
        if (use := (port.get("nodePort"), port.get("protocol") or "TCP"))[0] in held and use not in freed:
            freed.add(use)
            port.pop("nodePort", None)
    if spec.get("healthCheckNodePort") in held:
        spec.pop("healthCheckNodePort", None)
    return {**body, "spec": spec}


def _taken_address(remote: RemoteObject, old: Json, body: Json) -> list[CheckFailure]:
    """A dry run does not look whether an address is free."""
    address = lookup(body, ("spec", "clusterIP")) or lookup(body, ("spec", "clusterIPs", 0))
    if address in (None, "", "None", old["spec"].get("clusterIP")):
        return []
    try:
        taken = any(lookup(each, ("spec", "clusterIP")) == address for each in _services(remote, address))
    except ApiError as error:
        reason = f"It would have to be replaced, but it cannot be told whether {address} is free. {error}"
        return [CheckFailure("spec.clusterIP", reason)]
    return [CheckFailure("spec.clusterIP", f"{_REFUSED}: {address} is already allocated")] if taken else []


def _services(remote: RemoteObject, address: str) -> Value:
    path = remote.kind.path()
    try:
        return remote.client.request("GET", path, fieldSelector=f"spec.clusterIP={address}").get("items") or ()
    except ApiError as error:
        if error.code != 400:  # older servers lack the selector
            raise
        return remote.client.request("GET", path).get("items") or ()
