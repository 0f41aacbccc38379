"""Recording which unit owns a remote object. Callers are inside a transaction."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from django.db import IntegrityError, transaction

from units.delivery.queries.owners import Site, claim_key, rival_among
from units.models import Claim, Unit
from units.models.bulk import new_row
from units.models.sql import AmongIds
from units.providers.errors import ProviderError
from units.providers.records import Identity


class Claimed(ProviderError):
    """Another unit owns the remote object."""


class Claimant(NamedTuple):
    unit: Unit
    identities: Sequence[Identity]
    uids: Mapping[str, str]


def claim_all(site: Site, claimants: Sequence[Claimant]) -> dict[Unit, Claimed]:
    """Make each unit the owner of its objects. Returns the refusals; of two that want one object, the first wins."""
    refused = _refusals(site, claimants)
    free = [each for each in claimants if each.unit not in refused]
    if record_claims(free):
        refused |= _refusals(site, free)  # a constraint may just have let another unit win
    return refused


def _refusals(site: Site, claimants: Sequence[Claimant]) -> dict[Unit, Claimed]:
    uids = {key: uid for each in claimants for key, uid in each.uids.items()}
    claims = site.claims_on([one for each in claimants for one in each.identities], uids, with_units=False)
    refused = {}
    for unit, identities, _ in claimants:
        for identity in identities:
            key = claim_key(identity)
            if (rival := rival_among(claims.get(key, []), unit, uids.get(key))) and not rival.shared:
                named = ", ".join(f"{name}={value}" for name, value in identity["Values"].items())
                refused[unit] = Claimed(f"{identity['ResourceType']} ({named}) already belongs to {rival.name}.")
                break
    return refused


def record_claims(claimants: Sequence[Claimant]) -> bool:
    """An identity or a UID that another unit has claimed stays that unit's. Returns whether any was not yet theirs."""
    if not claimants:
        return False
    held = Claim.objects.filter(AmongIds("unit", [each.unit.pk for each in claimants]))
    stored = {(unit_id, key): uid for unit_id, key, uid in held.values_list("unit", "key", "uid")}
    # In the order of their keys, so that two transactions cannot deadlock.
    wanted = sorted(((claim_key(one), each) for each in claimants for one in each.identities), key=lambda pair: pair[0])
    new = [
        new_row(Claim, target_id=each.unit.target_id, unit_id=each.unit.pk, key=key)
        for key, each in wanted
        if (each.unit.pk, key) not in stored
    ]
    Claim.objects.bulk_create(new, ignore_conflicts=True)
    seen = [(key, each) for key, each in wanted if each.uids.get(key, "") not in ("", stored.get((each.unit.pk, key)))]
    for key, (unit, _, uids) in seen:
        if not Claim.objects.filter(uid=uids[key]).exists():
            with suppress(IntegrityError), transaction.atomic():
                unit.claims.filter(key=key).update(uid=uids[key], shared=False)
    return bool(new or seen)
