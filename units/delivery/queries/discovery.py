"""Reading the results of discoveries, and who manages them now."""

import hashlib
from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from units.models import Actor, Claim, Discovered, Run, RunStatus, Unit
from units.providers.driver import identity_key
from units.providers.filters import translate_where
from units.providers.records import Identity, ImportFilter


def list_discovered(run: Run) -> QuerySet[Discovered]:
    """In the order in which they arrived. Whoever can see the run can see them."""
    return (run.discovered.none() if run.pruned_at else run.discovered).order_by("id")


def given_filters(run: Run) -> list[ImportFilter]:
    """The filters that the user gave, without those translated from the where expression, which follow them."""
    filters: list[ImportFilter] = run.parameters["Query"]["Filters"]
    return filters[: len(filters) - len(translate_where(run.parameters["Expression"])[0])]


def was_cut_short(run: Run) -> bool:
    return run.status == RunStatus.CANCELLED or run.discovered.filter(cut_short=True).exists()


def claim_key(identity: Identity) -> str:
    # Stored claims were made with surrogatepass, and must keep their keys.
    return hashlib.sha256(identity_key(identity).encode(errors="surrogatepass")).hexdigest()


def managers(actor: Actor, target_id: str, identities: Sequence[Identity]) -> dict[str, str | None]:
    """By `identity_key`, the unit that has each of those identities that are taken; None if the actor cannot see it."""
    keys = {claim_key(identity): identity_key(identity) for identity in identities}
    claims = Claim.objects.filter(target=UUID(target_id), key__in=keys).select_related("unit__space")
    visible = set(Unit.objects.filter(pk__in=claims.values("unit")).open_to(actor).values_list("pk", flat=True))
    return {keys[claim.key]: claim.unit.full_name if claim.unit_id in visible else None for claim in claims}


def mark_managed(actor: Actor, run: Run, rows: Sequence[Discovered]) -> None:
    if found := [row for row in rows if row.identity]:
        taken = managers(actor, run.parameters["TargetID"], [row.identity for row in found])
        for row in found:
            key = identity_key(row.identity)
            row.managed, row.managed_by = key in taken, taken.get(key)
