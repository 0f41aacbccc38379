"""Functions on container images."""

from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import ContainerName, builtin
from functions.engine.parameters import Param
from functions.model.attributes import Attribute, in_group, read_group, write_group
from functions.model.draft import Unit
from functions.toolchains.kubernetes.types import TOOLCHAIN

_HOST = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*(?::[0-9]+)?"
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_URI = rf"(?:{_HOST}/)?{_COMPONENT}(?:/{_COMPONENT})*"
_TAG = r":[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}"
_DIGEST = r"@[a-z0-9]+(?:[+._-][a-z0-9]+)*:[a-zA-Z0-9=_-]+"
_REFERENCE = f"(?:{_TAG}(?:{_DIGEST})?|{_DIGEST})"

Image = Annotated[str, Param("The whole image", example="nginx:1.27", regexp=f"^{_URI}{_REFERENCE}?$")]
Uri = Annotated[str, Param("Host and repository, with no tag or digest", example="shop/web", regexp=f"^{_URI}$")]
Reference = Annotated[str, Param("The tag or digest, with its : or @", example=":1.27", regexp=f"^{_REFERENCE}$")]
_PREFIX = f"(?:{_HOST}|{_URI})/?"
OldPrefix = Annotated[
    str, Param("The host or prefix to replace; empty for images with no host", "quay.io", regexp=f"^(?:{_PREFIX})?$")
]
NewPrefix = Annotated[str, Param("What to put in its place", example="mirror.example.com/quay", regexp=f"^{_PREFIX}$")]


@builtin(TOOLCHAIN, group="container-name")
def get_container_name(unit: Unit) -> list[AttributeValue]:
    """List the names of all containers."""
    return read_group(unit, "container-name")


@builtin(TOOLCHAIN, group="container-image", also=["get-container-image"])
def get_image(unit: Unit, container_name: ContainerName) -> list[AttributeValue]:
    """Read a container's image."""
    return read_group(unit, "container-image", container_name)


@builtin(TOOLCHAIN, group="container-image", also=["set-container-image"], only_with="container-name")
def set_image(unit: Unit, container_name: ContainerName, container_image: Image) -> None:
    """Set a container's image."""
    write_group(unit, "container-image", container_name, value=container_image)


@builtin(TOOLCHAIN, group="container-repository-uri", also=["get-container-repository-uri"])
def get_image_uri(unit: Unit, container_name: ContainerName) -> list[AttributeValue]:
    """Read a container's image without its tag or digest."""
    return read_group(unit, "container-repository-uri", container_name)


@builtin(TOOLCHAIN, group="container-repository-uri", also=["set-container-repository-uri"], only_with="container-name")
def set_image_uri(unit: Unit, container_name: ContainerName, repository_uri: Uri) -> None:
    """Set the repository of a container's image, and keep its tag or digest."""
    write_group(unit, "container-repository-uri", container_name, value=repository_uri)


@builtin(TOOLCHAIN, group="container-image-reference", also=["get-container-image-reference"])
def get_image_reference(unit: Unit, container_name: ContainerName) -> list[AttributeValue]:
    """Read the tag or digest of a container's image."""
    return read_group(unit, "container-image-reference", container_name)


@builtin(
    TOOLCHAIN, group="container-image-reference", also=["set-container-image-reference"], only_with="container-name"
)
def set_image_reference(unit: Unit, container_name: ContainerName, image_reference: Reference) -> None:
    """Set the tag or digest of a container's image, and keep its repository."""
    write_group(unit, "container-image-reference", container_name, value=image_reference)


@builtin(TOOLCHAIN, only_with="repository-uri")
def set_image_reference_by_uri(unit: Unit, repository_uri: Uri, image_reference: Reference) -> None:
    """Set the tag or digest of every image from exactly this repository, whatever its container is called."""
    for uri in in_group(unit, "container-repository-uri"):
        if uri.value == repository_uri:
            Attribute(uri.resource, uri.place).write(repository_uri + image_reference)


@builtin(TOOLCHAIN)
def set_image_registry_by_registry(
    unit: Unit, registry: OldPrefix, new_registry: NewPrefix, container_name: ContainerName = "*"
) -> None:
    """Move images from one registry, or one folder of it, to another. Prefixes match up to a slash."""
    old, new = registry.removesuffix("/"), new_registry.removesuffix("/")
    for attribute in in_group(unit, "container-repository-uri", container_name):
        uri = attribute.value
        moved = len(new) > len(old) and _is_under(uri, new)  # the new prefix may lie within the old one
        if uri and not moved and (_is_under(uri, old) if old else not _has_host(uri)):
            attribute.write(new + uri[len(old) :] if old else f"{new}/{uri}")


def _is_under(uri: str, prefix: str) -> bool:
    return f"{uri}/".startswith(f"{prefix}/")


def _has_host(uri: str) -> bool:
    first, slash, _ = uri.partition("/")
    return bool(slash) and ("." in first or ":" in first or first == "localhost")
