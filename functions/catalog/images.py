"""Functions on container images."""

from dataclasses import replace
from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import ContainerName, builtin
from functions.engine.parameters import Param
from functions.model.attributes import Attribute, in_group, read_group
from functions.model.draft import DraftResource, Unit
from functions.toolchains.kubernetes.image_names import (
    HOST,
    REFERENCE,
    URI,
    VARIABLE,
    has_host,
    image_words,
    within_length,
)
from functions.toolchains.kubernetes.images import IMAGE_GROUP, REFERENCE_GROUP, URI_GROUP, lone_tags, unreadable_values
from functions.toolchains.kubernetes.pods import is_searched
from functions.toolchains.kubernetes.types import TOOLCHAIN
from functions.values import as_text

WITH_IMAGES = (TOOLCHAIN, "AppConfig/YAML")
UNREADABLE = "these values are not one YAML document, so their images were not seen"

Image = Annotated[
    str, Param("The whole image", example="nginx:1.27", regexp=f"^{URI}{REFERENCE}?$", parse=within_length)
]
Uri = Annotated[
    str, Param("Host and repository, with no tag or digest", example="shop/web", regexp=f"^{URI}$", parse=within_length)
]
Reference = Annotated[str, Param("The tag or digest, with its : or @", example=":1.27", regexp=f"^{REFERENCE}$")]
_PREFIX = f"(?:{HOST}|{URI})/?"
OldPrefix = Annotated[
    str, Param("The host or prefix to replace; empty for images with no host", "quay.io", regexp=f"^(?:{_PREFIX})?$")
]
NewPrefix = Annotated[str, Param("What to put in its place", example="mirror.example.com/quay", regexp=f"^{_PREFIX}$")]


def images(unit: Unit, group: str, container_name: str = "*") -> list[Attribute]:
    """The images or their parts, with a warning about each place that could not be looked at."""
    for resource in filter(is_searched, unit.resources):
        for place, _ in unreadable_values(resource):
            unit.warn(str(resource.error(place, UNREADABLE)))
        _warn_of_lone_tags(unit, resource)
    return in_group(unit, group, container_name)


def _warn_of_lone_tags(unit: Unit, resource: DraftResource) -> None:
    for place in dict(lone_tags(resource)):
        unit.warn(str(resource.error(place, "this tag has no repository beside it, so it was left out")))


@builtin(TOOLCHAIN, group="container-name")
def get_container_name(unit: Unit) -> list[AttributeValue]:
    """List the names of all containers."""
    return read_group(unit, "container-name")


@builtin(*WITH_IMAGES, group=IMAGE_GROUP, also=["get-container-image"])
def get_image(unit: Unit, container_name: ContainerName) -> list[AttributeValue]:
    """Read a container's image."""
    return [found.report() for found in images(unit, IMAGE_GROUP, container_name)]


@builtin(*WITH_IMAGES, group=IMAGE_GROUP, also=["set-container-image"], only_with="container-name")
def set_image(unit: Unit, container_name: ContainerName, container_image: Image) -> None:
    """Set a container's image."""
    for found in images(unit, IMAGE_GROUP, container_name):
        found.write(container_image)


@builtin(*WITH_IMAGES, group=URI_GROUP, also=["get-container-repository-uri"])
def get_image_uri(unit: Unit, container_name: ContainerName) -> list[AttributeValue]:
    """Read a container's image without its tag or digest."""
    return [found.report() for found in images(unit, URI_GROUP, container_name)]


@builtin(*WITH_IMAGES, group=URI_GROUP, also=["set-container-repository-uri"], only_with="container-name")
def set_image_uri(unit: Unit, container_name: ContainerName, repository_uri: Uri) -> None:
    """Set the repository of a container's image, and keep its tag or digest."""
    for found in images(unit, URI_GROUP, container_name):
        found.write(repository_uri)


@builtin(*WITH_IMAGES, group=REFERENCE_GROUP, also=["get-container-image-reference"])
def get_image_reference(unit: Unit, container_name: ContainerName) -> list[AttributeValue]:
    """Read the tag or digest of a container's image."""
    return [found.report() for found in images(unit, REFERENCE_GROUP, container_name)]


@builtin(*WITH_IMAGES, group=REFERENCE_GROUP, also=["set-container-image-reference"], only_with="container-name")
def set_image_reference(unit: Unit, container_name: ContainerName, image_reference: Reference) -> None:
    """Set the tag or digest of a container's image, and keep its repository."""
    for found in images(unit, REFERENCE_GROUP, container_name):
        image = as_text(replace(found, part="").value)
        if not found.value and not found.view and VARIABLE.sub("\0", image).endswith("\0"):
            raise found.resource.error(found.place, f"{image[:300]} is filled in later, and may bring its own tag")
        found.write(image_reference)


@builtin(*WITH_IMAGES, only_with="repository-uri")
def set_image_reference_by_uri(unit: Unit, repository_uri: Uri, image_reference: Reference) -> None:
    """Set the tag or digest of every image from exactly this repository, whatever its container is called."""
    for resource in unit.resources:
        for place, text in unreadable_values(resource):
            if all(word in text for word in image_words(repository_uri)):
                raise resource.error(place, f"the values seem to name {repository_uri}, but are not one YAML document")
    for uri in in_group(unit, URI_GROUP):
        if uri.value == repository_uri:
            replace(uri, part="").write(repository_uri + image_reference)
    for resource in unit.resources:
        if resource.visited:  # a parameter may override the tag that was just written
            _warn_of_lone_tags(unit, resource)


@builtin(*WITH_IMAGES)
def set_image_registry_by_registry(
    unit: Unit, registry: OldPrefix, new_registry: NewPrefix, container_name: ContainerName = "*"
) -> None:
    """Move images from one registry, or one folder of it, to another. Prefixes match up to a slash."""
    old, new = registry.removesuffix("/"), new_registry.removesuffix("/")
    for attribute in images(unit, URI_GROUP, container_name):
        uri = attribute.value
        attribute.resource.visited |= _is_under(uri, new)
        moved = len(new) > len(old) and _is_under(uri, new)  # the new prefix may lie within the old one
        if uri and not moved and (_is_under(uri, old) if old else not has_host(VARIABLE.sub("x", uri))):
            if not old and VARIABLE.match(uri):
                raise attribute.resource.error(attribute.place, f"{uri[:300]} is filled in later, and may have a host")
            attribute.write(new + uri[len(old) :] if old else f"{new}/{uri}")


def _is_under(uri: str, prefix: str) -> bool:
    return f"{uri}/".startswith(f"{prefix}/")
