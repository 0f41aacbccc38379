"""Saving and deleting functions. That takes the admin role in the organization."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_organization
from units.common.errors import Conflict, Invalid, NotFound
from units.common.records import unique
from units.functions.drafts import draft_version
from units.functions.uses import uses_of
from units.models import Actor, FunctionVersion, Organization, Role

MOST_NAMED = 20


class NewerVersion(Conflict):
    """The change was based on a version that is no longer the `latest`."""

    def __init__(self, latest: FunctionVersion) -> None:
        super().__init__(
            f"The latest version of {latest.name} is {latest.number}, by {latest.author.username}; "
            "this change was based on another."
        )
        self.latest = latest


def create_function(*, actor: Actor, organization: Organization, slug: str, **definition: Any) -> FunctionVersion:
    """`definition` is as in `draft_version`. The numbers go on from those of a deleted function of this name."""
    version = draft_version(actor=actor, organization=organization, slug=slug, **definition)
    taken = f"A function named {version.name} already exists."
    with unique(taken):
        earlier = organization.function_versions.filter(slug=version.slug)
        # Read before looking for a namesake, so that one made in between takes this very number.
        version.number = (earlier.aggregate(last=Max("number"))["last"] or 0) + 1
        if earlier.undeleted().exists():
            raise Conflict(taken)
        _store(actor, version, [], "create")
    return version


def update_function(
    *, actor: Actor, function: FunctionVersion, base: int | None = None, **changes: Any
) -> FunctionVersion:
    """Add a version, unless nothing changes. What is not given is as in the latest, which must be `base` if given."""
    organization = function.organization
    version = draft_version(actor=actor, organization=organization, slug=function.slug, **function.definition | changes)
    if version.kind != function.kind:
        raise Invalid(f"A function keeps its kind, which is {function.kind}. Save this as another.", field="Kind")
    with transaction.atomic():
        latest = _lock(function)
        if latest != function or base not in (None, latest.number):
            raise NewerVersion(latest)
        if version.definition == latest.definition and not latest.redacted:
            return latest
        version.number = latest.number + 1
        _store(actor, version, latest.writers, "update")
    return version


@transaction.atomic
def delete_function(*, actor: Actor, function: FunctionVersion) -> None:
    """Its versions can still be read, but no longer chosen."""
    require_in_organization(actor, function.organization, Role.ADMIN)
    latest = _lock(function)
    if uses := uses_of(actor, latest):
        named = [use.words for use in uses if use.visible][:MOST_NAMED]
        rest = [f"{len(uses) - len(named)} not named here"] if len(uses) > len(named) else []
        raise Conflict(f"{latest.name} is in use by {', '.join(named + rest)}. Change or remove those first.")
    latest.organization.function_versions.undeleted().filter(slug=latest.slug).update(deleted_at=timezone.now())
    audit.record(actor, "function.delete", latest.organization, FunctionName=latest.name)


def _lock(function: FunctionVersion) -> FunctionVersion:
    """Writers take turns on the first version. The latest is read afterwards, since the turn before may add one."""
    versions = function.organization.function_versions.undeleted().filter(slug=function.slug).order_by("number")
    versions.select_for_update(no_key=True).first()
    if (latest := versions.last()) is None:
        raise NotFound("No such saved function.")
    return latest


def _store(actor: Actor, version: FunctionVersion, earlier_writers: Sequence[int], verb: str) -> None:
    version.writers = sorted({*earlier_writers, version.author_id})
    version.save(force_insert=True)
    audit.record(actor, f"function.{verb}", version.organization, FunctionName=version.name, Version=version.number)
