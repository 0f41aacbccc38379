"""Recognizing one cluster, and one object, through several targets."""

import re

from functions.toolchains.kubernetes.types import CRD, NAMESPACE
from functions.values import Value, lookup
from units.providers.claims import Claims
from units.providers.kubernetes import ownership
from units.providers.kubernetes.client import Client
from units.providers.records import Identity, Json

UID_PATH = ("metadata", "uid")
HOLDERS = (NAMESPACE, CRD)
_CERTIFICATE = re.compile(r"BEGINCERTIFICATE-+([^-]+)")
_UNIT_MANAGER = re.compile(r"hedgerow/([^/]*)/?(.*)")


def fingerprint(client: Client) -> str:
    """A cluster has no ID of its own, but kube-system is made with it and cannot be deleted."""
    return str(lookup(client.find("/api/v1/namespaces/kube-system"), UID_PATH) or "")


def same_authority(one: Json, other: Json) -> bool:
    """Whether two targets' Configs trust the same private authority. Most clusters have one of their own."""
    first, second = (
        sorted(_CERTIFICATE.findall("".join(each.get("CertificateAuthority", "").split()))) for each in (one, other)
    )
    return bool(first) and first == second


def shown_manager(claims: Claims, manager: str) -> str:
    """A unit's field manager spells its space and name, which not every reader may learn."""
    named = _UNIT_MANAGER.match(manager)
    return "hedgerow/…" if named and not claims.may_name(*named.groups()) else manager


def refusal(claims: Claims, identity: Identity, live: Value, manager: str, *, held: bool) -> str:
    """Why the unit with this field manager may not apply over the live object, which its state may have `held`."""
    rival = claims.rival(identity, lookup(live, UID_PATH))
    if rival and not rival.shared:
        return f"belongs to another unit; it is managed by {rival.name}"
    units = [name for name in ownership.authors(live) if ownership.is_unit(name) and name != manager]
    if units and not held:  # an abandoned unit, or one of another installation
        return f"belongs to another unit ({shown_manager(claims, units[0])}); destroy it there, or import it"
    return ""
