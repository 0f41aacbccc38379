"""Functions that write facts about the unit into its text."""

from typing import Annotated

from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.model.attributes import Attribute, in_group
from functions.model.draft import DraftResource, Unit
from functions.model.registry import NAME_GROUP
from functions.model.toolchain import HASH_FIELD
from functions.toolchains.kubernetes.registry import APP_SELECTOR_GROUP
from functions.values import Place, is_placeholder


@builtin(reads_context=True)
def set_default_names(
    unit: Unit, name: Annotated[str, Param("By default, the unit's slug and then the space's", example="shop")] = ""
) -> None:
    """Replace the names and app labels that hold a placeholder, and the selectors of those labels."""
    for attribute in (*in_group(unit, NAME_GROUP), *in_group(unit, APP_SELECTOR_GROUP)):
        if is_placeholder(attribute.value):
            attribute.write(name or _default_name(unit))


def _default_name(unit: Unit) -> str:
    slugs = map(unit.toolchain.normalize_name, (unit.context["UnitSlug"], unit.context["SpaceSlug"]))
    if name := unit.toolchain.name_separator.join(filter(None, slugs)):
        return name
    raise EngineError("the context has no UnitSlug or SpaceSlug to make a name from; give the argument name")


@builtin(reads_context=True)
def ensure_context(
    unit: Unit, add_context: Annotated[bool, Param("True writes the fields, and false removes them", example="true")]
) -> None:
    """Write the unit's slug and its space's ID into each resource, or remove them. HCL has no place for them.

    In Kubernetes they are the annotations confighub.com/UnitSlug and confighub.com/SpaceID.
    Removing takes a RevisionNum beside them away too.
    """
    values = {"UnitSlug": unit.context["UnitSlug"], "SpaceID": unit.context["SpaceID"]}
    for resource in unit.resources:
        for field, place in unit.toolchain.context_places.items():
            if not add_context and field != HASH_FIELD:
                _remove(resource, place)
            elif field in values:
                Attribute(resource, place).write(values[field])


def _remove(resource: DraftResource, place: Place) -> None:
    """The map goes with its last key, so that adding and removing leaves the text as it was."""
    parent = resource.get(place[:-1])
    resource.delete(place[:-1] if isinstance(parent, dict) and [*parent] == [place[-1]] else place)
