"""Reading saved functions, and resolving the invocations that name them. Every member of the organization may."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from functions import catalog
from functions.api import SAVED_PREFIX, FunctionInvocation, FunctionSignature, versioned_name
from functions.catalog import FUNCTIONS
from functions.catalog.saved import saved_function, saved_signature
from functions.engine.executor import Pipeline
from functions.engine.function import Function
from functions.errors import EngineError, InvocationError
from functions.limits import LIMITS
from units.access.queries.roles import require_in_organization
from units.common.errors import Invalid
from units.common.lookup import find
from units.models import Actor, FunctionVersion, Organization, Role, Unit

_SAVED_NAME = re.compile(rf"{SAVED_PREFIX}([\w.-]+)(?:@([0-9]{{1,9}}))?", re.ASCII)
REDACTED_REFUSAL = "a value in this version was redacted, so it no longer runs; use a newer version"


def list_versions(*, actor: Actor, organization: Organization, slug: str) -> QuerySet[FunctionVersion]:
    """Newest first. Those of a deleted function are included, since history names them."""
    versions = _readable(actor, organization)
    find(versions, "saved function", slug=slug)
    return versions.filter(slug=slug)


def get_version(*, actor: Actor, organization: Organization, slug: str, number: object = None) -> FunctionVersion:
    """Without a number, the latest version of a function that has not been deleted."""
    if number is None:
        return find(_readable(actor, organization).filter(deleted_at=None), "saved function", slug=slug)
    return find(_readable(actor, organization), "version of a saved function", slug=slug, number=number)


def _readable(actor: Actor, organization: Organization) -> QuerySet[FunctionVersion]:
    require_in_organization(actor, organization, Role.VIEWER)
    return organization.function_versions.select_related("author").order_by("-number")


def signature_of(version: FunctionVersion) -> FunctionSignature:
    signature = saved_signature(version.name, version.kind, version.description, version.parameters, version.toolchains)
    return {**signature, "FunctionVersion": version.number}


def function_of(version: FunctionVersion) -> Function:
    refusal = REDACTED_REFUSAL if version.redacted else ""
    return saved_function(signature_of(version), version.program, refusal=refusal)


class Library:
    """The functions that an organization can choose from: the catalog's and its own."""

    def __init__(self, actor: Actor, organization: Organization) -> None:
        require_in_organization(actor, organization, Role.VIEWER)
        self._versions = organization.function_versions.undeleted().defer("program")

    @cached_property
    def saved(self) -> list[FunctionSignature]:
        """Each saved function's latest version."""
        newer = self._versions.filter(slug=OuterRef("slug"), number__gt=OuterRef("number"))
        return [signature_of(each) for each in sorted(self._versions.exclude(Exists(newer)), key=lambda v: v.slug)]

    def signatures(self, toolchain: str | None = None) -> list[FunctionSignature]:
        own = [each for each in self.saved if not toolchain or toolchain in each["Toolchains"]]
        return [*own, *catalog.signatures(toolchain)]

    def numbers(self, name: str) -> list[int]:
        """A saved function's versions, newest first."""
        return list(self._named(name).values_list("number", flat=True))

    def signature(self, name: str, number: int | None = None) -> FunctionSignature | None:
        if not _SAVED_NAME.fullmatch(name):
            return catalog.signature(name)
        version = self._named(name).filter(**{"number": number} if number else {}).first()
        return signature_of(version) if version else None

    def _named(self, name: str) -> QuerySet[FunctionVersion]:
        return self._versions.filter(slug=name.removeprefix(SAVED_PREFIX)).order_by("-number")


def version_named(organization_id: UUID, name: str, number: int | None = None) -> FunctionVersion | None:
    """What `saved/NAME` or `saved/NAME@3` means now. None for a function of the catalog."""
    if not name.startswith(SAVED_PREFIX):
        if number is not None:
            raise Invalid("Only a saved function has versions.", field="FunctionVersion")
        return None
    named = _SAVED_NAME.fullmatch(name)
    versions = FunctionVersion.objects.undeleted().filter(organization=organization_id, slug=named[1] if named else "")
    latest = versions.order_by("-number").first()
    if not (named and latest):
        raise Invalid(f"{name[:100]}: unknown function; none is saved under this name.", field="FunctionName")
    if named[2] and number not in (None, int(named[2])):
        raise Invalid(f"{name} and FunctionVersion name different versions.", field="FunctionVersion")
    number = int(named[2]) if named[2] else number
    version = latest if number is None else versions.filter(number=number).first()
    if version is None:
        raise Invalid(f"{latest.name} has no version {number}; the latest is {latest.number}.", field="FunctionVersion")
    if version.redacted:
        raise Invalid(f"{version}: {REDACTED_REFUSAL}.", field="FunctionVersion")
    return version


def pinned(organization_id: UUID, invocations: Sequence[FunctionInvocation]) -> list[FunctionInvocation]:
    """The invocations to store: each of a saved function names its version, by default the latest."""
    if len(invocations) > LIMITS.invocations:
        return list(invocations)  # The pipeline refuses them, and before a query for each.
    found = []
    for position, each in enumerate(invocations):
        try:
            version = version_named(organization_id, each.get("FunctionName") or "", each.get("FunctionVersion"))
        except Invalid as error:
            raise Invalid(str(error), field="FunctionInvocations", index=position) from None
        found.append(each.copy())
        if version:
            found[-1].update({"FunctionName": version.name, "FunctionVersion": version.number})
    return found


def versions_in(organization_id: UUID, invocations: Sequence[FunctionInvocation]) -> dict[int, FunctionVersion]:
    """The versions that pinned invocations name, by their positions."""
    stored = FunctionVersion.objects.filter(organization=organization_id)
    return {
        position: version
        for position, each in enumerate(invocations[: LIMITS.invocations])
        if (number := each.get("FunctionVersion"))
        for version in stored.filter(slug=each["FunctionName"].removeprefix(SAVED_PREFIX), number=number)
    }


def writers_of(organization_id: UUID, names: Sequence[str]) -> set[int]:
    """Of the versions named as `saved/NAME@3`, deleted ones too. Other names have none."""
    named = [found for name in dict.fromkeys(names) if (found := _SAVED_NAME.fullmatch(name)) and found[2]]
    steps: list[FunctionInvocation] = [{"FunctionName": each[1], "FunctionVersion": int(each[2])} for each in named]
    return {pk for version in versions_in(organization_id, steps).values() for pk in version.writers}


def pipeline_of(
    invocations: Sequence[FunctionInvocation], versions: Mapping[int, FunctionVersion], **options: Any
) -> Pipeline:
    """The engine knows a saved function as `saved/NAME@3`, so its messages name the version."""
    saved = {str(version): function_of(version) for version in versions.values()}
    steps: list[FunctionInvocation] = [{**each, "FunctionName": versioned_name(each)} for each in invocations]
    return Pipeline(ChainMap(saved, FUNCTIONS), steps, **options)


def checked_pipeline(
    organization_id: UUID, invocations: Sequence[FunctionInvocation], num_filters: int, unit: Unit | None
) -> Pipeline:
    """Of pinned invocations."""
    if not invocations:
        raise Invalid("Give at least one function to run.", field="FunctionInvocations")
    try:
        pipeline = pipeline_of(invocations, versions_in(organization_id, invocations), num_filters=num_filters)
        pipeline.check(unit.toolchain if unit else None)
    except InvocationError as error:
        message = f"{error.function_name}: {error.reason}"
        raise Invalid(message, field="FunctionInvocations", index=error.position) from error
    except EngineError as error:
        raise Invalid(str(error), field="FunctionInvocations") from error
    return pipeline
