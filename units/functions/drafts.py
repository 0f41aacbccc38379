"""Checking a function as it was typed, before it is tried or saved."""

from collections.abc import Mapping, Sequence
from typing import Any

from functions.api import SAVED_PREFIX
from functions.catalog.saved import check_saved_program, declared_parameters
from functions.errors import EngineError
from functions.toolchains.table import TOOLCHAINS
from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import Invalid
from units.models import Actor, FunctionKind, FunctionVersion, Organization, Role

LONGEST_SLUG = 80  # With its prefix and version, the name fits the engine's messages.


def draft_version(
    *,
    actor: Actor,
    organization: Organization,
    slug: str,
    kind: str,
    program: str,
    description: str = "",
    parameters: Sequence[Mapping[str, Any]] = (),
    toolchains: Sequence[str] = (),
) -> FunctionVersion:
    """An unsaved version, with the number 0."""
    require_in_organization(actor, organization, Role.ADMIN)
    slug = clean.slug(clean.note(slug.removeprefix(SAVED_PREFIX), "Slug", LONGEST_SLUG))
    if kind not in FunctionKind.values:
        raise Invalid(f"Kind must be one of: {', '.join(FunctionKind.values)}.", field="Kind")
    if not set(toolchains) <= TOOLCHAINS.keys():
        raise Invalid(f"Toolchains must be among: {', '.join(TOOLCHAINS)}.", field="Toolchains")
    try:
        declared = declared_parameters(parameters)
    except EngineError as error:
        raise Invalid(str(error), field="Parameters") from error
    try:
        check_saved_program(kind, program)
    except EngineError as error:
        line, column = (getattr(error, name, None) for name in ("line", "column"))
        raise Invalid(str(error), field="Program", line=line, column=column) from error
    return FunctionVersion(
        organization=organization,
        slug=slug,
        number=0,
        kind=kind,
        description=clean.note(description, "Description"),
        program=program,
        parameters=declared,
        toolchains=[name for name in TOOLCHAINS if name in toolchains],
        author=actor.person,
    )
