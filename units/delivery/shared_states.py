"""Reading the one state of a target whose units share it, as the files of an OpenTofu root module do."""

from collections.abc import Collection
from dataclasses import replace

from django.db.models import QuerySet

from units.common.errors import Conflict
from units.common.sealing import unseal
from units.common.wording import some_names
from units.delivery.drivers import desired, last_applied, shares_state
from units.models import Target, TargetState, Unit, UnitState
from units.providers.opentofu.root.state_files import Summary, summary
from units.providers.parts import Sharing
from units.providers.records import State
from units.store.queries.redacted_values import without_redacted


def load_shared(target: Target) -> State:
    sealed = TargetState.objects.filter(target=target).values_list("sealed_state", flat=True).first()
    state: State = unseal(sealed) if sealed else {}
    return state


def require_root_module(target: Target) -> None:
    if not shares_state(target):
        raise Conflict(f"Only an OpenTofu target with RootModule has a state of its own, and {target.slug} is none.")


def state_summary(target: Target) -> Summary:
    require_root_module(target)
    return without_redacted(target.space.organization_id, summary(load_shared(target)))


def require_own_state(unit: Unit) -> None:
    """For what works on one unit apart from the others."""
    if unit.target and shares_state(unit.target):
        if unit.target.abandoned:
            raise Conflict(f"The root module on {unit.target.slug} is abandoned. Resume it, then make a release.")
        raise Conflict(
            f"{unit.slug} is one file of the root module on {unit.target.slug}, which is planned and shipped whole. "
            f"Make a release of {unit.space.slug}. To remove a file, delete its unit in a change set first."
        )


def require_taken_over_whole(units: Collection[Unit]) -> None:
    """An imported or resumed state has resources while no file is live. Those of a file left out would be deleted."""
    for target in {unit.target for unit in units if not unit.is_live}:
        if not (target and shares_state(target)) or target.units.filter(is_live=True).exists():
            continue
        missing = _others(target, units).filter(deleted_at=None)
        slugs = list(missing.order_by("slug").values_list("slug", flat=True))
        if slugs and summary(load_shared(target))["ResourceCount"]:
            raise Conflict(
                f"The root module on {target.slug} has a state but is not live yet, and is not whole without "
                f"{some_names(slugs)}. Make a release of the heads first."
            )


def sharing_for_release(target: Target, units: Collection[Unit]) -> Sharing:
    """A file that is missing from the call would be planned as deleted."""
    missing = _others(target, units).filter(is_live=True)
    if slugs := list(missing.order_by("slug").values_list("slug", flat=True)):
        raise Conflict(f"The root module on {target.slug} is not whole without {some_names(slugs)}.")
    return Sharing(load_shared(target))


def sharing_for_refresh(target: Target, units: Collection[Unit]) -> Sharing:
    """With the other live files as they were last applied."""
    rows = UnitState.objects.filter(unit__target=target, unit__is_live=True).select_related("unit__space")
    others = []
    for row in rows.exclude(unit__in=Unit.objects.among(unit.pk for unit in units)):
        own = unseal(row.sealed_state)["Data"]
        if not own["Leaving"]:
            others.append(replace(last_applied(row, lazy=True), path=own["Path"]))
    return Sharing(load_shared(target), others)


def sharing_for_preview(target: Target, units: Collection[Unit]) -> Sharing:
    """With the heads of the other files, which a release would ship too."""
    others = _others(target, units).filter(deleted_at=None)
    return Sharing(load_shared(target), [desired(unit.head, lazy=True) for unit in others])


def _others(target: Target, units: Collection[Unit]) -> QuerySet[Unit]:
    return target.units.exclude(pk__in=Unit.objects.among(unit.pk for unit in units))
