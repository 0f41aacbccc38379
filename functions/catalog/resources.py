"""Functions on whole resources."""

from collections.abc import Callable
from typing import Annotated, Literal

from functions.api import ResourceInfo, ResourceWithBody
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.errors import EngineError, ParseError
from functions.formats.json_input import field, load_records
from functions.limits import check_result_size
from functions.model.draft import Unit, pick_by_name
from functions.model.resource import Resource
from functions.mutations.fragments import read_fragment, write_fragment
from functions.values import canonical, same

ExactType = Annotated[str, Param("The type of resource", example="v1/ConfigMap")]
ResourceName = Annotated[str, Param("The resource's name; its scope settles a tie", example="prod/web")]

_BODIES: dict[str, Callable[[Resource], str]] = {
    "yaml": write_fragment,
    "native": Resource.source,
    "json": lambda resource: canonical(resource.data),
}


@builtin()
def get_resources(
    unit: Unit,
    body: Annotated[
        Literal["yaml", "none", "json", "native"], Param("The form of each text; native is the unit's own format")
    ] = "yaml",
) -> list[ResourceWithBody]:
    """List every resource, in order, with its text."""
    if body == "none":
        return [{**resource.info()} for resource in unit.resources]  # type: ignore[typeddict-item]
    return [{**resource.info(), "ResourceBody": _BODIES[body](resource)} for resource in unit.resources]


@builtin()
def get_resources_of_type(unit: Unit, resource_type: ExactType) -> list[ResourceInfo]:
    """List the resources of one type, in order."""
    return [resource.info() for resource in unit.of_type(resource_type)]


def _read_resources(text: str) -> list[tuple[str, str, str]]:
    records = load_records(text)
    return [
        (field(r, "ResourceType", str), field(r, "ResourceName", str), field(r, "ResourceBody", str)) for r in records
    ]


@builtin()
def upsert_resource(
    unit: Unit,
    resource_list: Annotated[
        list[tuple[str, str, str]],
        Param("Resources with YAML bodies, as get-resources gives", data_type="ResourceList", parse=_read_resources),
    ],
    resource_type: ExactType,
    resource_name: ResourceName,
) -> None:
    """Take one resource from a list, and put it in place of its namesake or at the end."""
    candidates = [(name, body) for found_type, name, body in resource_list if found_type == resource_type]
    index = pick_by_name([name for name, _ in candidates], resource_name)
    if index is None:
        raise EngineError(f"the list has no {resource_type} named {resource_name}")
    name, body = candidates[index]
    try:
        fragment = read_fragment(body, unit.toolchain)
    except ParseError as error:
        raise EngineError(f"the ResourceBody of {name}: {error}") from None
    if not isinstance(fragment.value, dict | list):
        raise EngineError(f"the ResourceBody of {name} must be a YAML map")
    if namesake := unit.named(resource_type, resource_name if "/" in resource_name else name):
        namesake.overwrite((), fragment.value)
        fragment.write_comments(namesake, ())
        return
    unit.add(fragment.value)
    # Only a resource that is in the text can be given comments, and the format decides where it goes.
    written = reversed(unit.flush_all() if fragment.comments else [])
    if added := next((resource for resource in written if same(resource.data, fragment.value)), None):
        fragment.write_comments(added, ())


@builtin(idempotent=False)
def delete_resource(unit: Unit, resource_type: ExactType, resource_name: ResourceName) -> None:
    """Remove one resource. It is an error if there is none."""
    resource = unit.named(resource_type, resource_name)
    if resource is None:
        raise EngineError(f"there is no {resource_type} named {resource_name}")
    unit.remove(resource)


@builtin()
def replicate(
    unit: Unit,
    resource_type: ExactType,
    resource_name: Annotated[str, Param("The resource's name, without its scope", example="web")],
    replicas: Annotated[int, Param("How many copies", example="3", minimum=1, maximum=1000)],
    resource_category: Annotated[str, Param("The category, if not the toolchain's usual one")] = "",
) -> None:
    """Replace a resource with copies that are named <name>0, <name>1 and so on."""
    wanted = (resource_name, resource_category or unit.toolchain.category)
    original = next((r for r in unit.of_type(resource_type) if (r.short_name, r.category) == wanted), None)
    if original is None:
        return
    check_result_size(len(unit.config.text) + (replicas - 1) * len(original.source()))
    position = [resource.place for resource in unit.config.resources].index(original.place)
    data = original.portable()
    for _ in range(replicas - 1):
        unit.add(data, after=original)
    for number, copy in enumerate(unit.flush_all()[position : position + replicas]):
        copy.set(unit.toolchain.name_place, f"{resource_name}{number}")
