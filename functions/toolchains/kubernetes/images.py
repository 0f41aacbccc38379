"""Where a resource names images. Search, the fleet view and the image functions all read these registry entries."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from functions.errors import EngineError
from functions.model.registry import (
    DETAIL_GROUP,
    GENERAL_GROUP,
    ITSELF,
    Entry,
    Registry,
    Shape,
    Site,
    Typed,
    getter_setter_entry,
)
from functions.toolchains.kubernetes.image_names import PARTS, has_host, looks_like_image, split_image
from functions.toolchains.kubernetes.image_views import Embedded, Fields, embedded_yaml
from functions.toolchains.kubernetes.pods import CHART_VALUES, fixed_pod, is_searched, maps_below, maps_in
from functions.toolchains.kubernetes.types import CONTAINER_LISTS
from functions.values import Place, Value, as_text, lookup

IMAGE_GROUPS = ("container-image", "container-repository-uri", "container-image-reference")
IMAGE_GROUP, URI_GROUP, REFERENCE_GROUP = IMAGE_GROUPS

# Under these keys stands a container, so its image is one whatever it looks like. Tekton and Argo have the others.
_CONTAINERS = frozenset((*CONTAINER_LISTS, "steps", "sidecars", "stepTemplate", "container", "script"))
_IMAGE_KEY = re.compile(r"(?:image|.*(?:Image|[-_]image))(Name|Repository|Repo)?")
_IMAGES_KEY = re.compile(r"images|.*Images")
_TAG_PARAMETER = re.compile(r"(?i)image[._]?tag$")
_YAML_IN_TEXT = re.compile(r"values|valuesContent|.*[cC]ontainers|.*[sS]idecars")
# Under these, a repository and a tag are Git's or a chart's.
_OTHER_REPOSITORY = re.compile(r"(?i).*(?:git(?:hub|lab|ops)?|charts?)[-_]?(?:repo|repository|source|ref)?")
_WRAPPERS = ("spec", "container", "script")
_TEXT_MAPS = frozenset(("labels", "matchLabels", "annotations", "podLabels", "podAnnotations", "nodeSelector"))
# Their images are machines' disks, or repositories that are only watched.
_OTHER_IMAGES = re.compile(r"(?:infrastructure\.cluster\.x-k8s|image\.toolkit\.fluxcd)\.io/|compute\.|ec2\.")


def _in_resource(resource: Typed) -> list[Site]:
    if pod := fixed_pod(resource.type):
        return _image_volumes(pod, lookup(resource.data, pod))
    if not is_searched(resource) or _OTHER_IMAGES.match(resource.type):
        return []
    name = lookup(resource.data, ("metadata", "name"))
    return _named(resource.data, _sites(maps_in(resource), chart=False), name)


def _in_values_file(resource: Typed) -> list[Site]:
    return _named(resource.data, _sites(maps_below(resource.data, ()), chart=True), None)


def _image_volumes(pod: Place, spec: Value) -> list[Site]:
    """All that a built-in workload has beside its containers, which have entries of their own."""
    found = []
    for index, volume in enumerate(_elements(spec, "volumes")):
        if isinstance(lookup(volume, ("image", "reference")), str):
            taken = [lookup(each, ("name",)) for key in CONTAINER_LISTS for each in _elements(spec, key)]
            name = volume.get("name")
            place = (*pod, "volumes", index, "image", "reference")
            found.append(Site(place, name if isinstance(name, str) and name not in taken else ""))
    return found


def _elements(node: Value, key: str) -> list[Value]:
    return found if isinstance(node, dict) and isinstance(found := node.get(key), list) else []


def _sites(maps: Iterable[tuple[Place, dict[str, Value]]], *, chart: bool) -> list[Site]:
    found: dict[Place, Site] = {}
    for place, node in maps:
        # The fields of an image that is a map are not further images.
        if place not in found and not (place and place[-1] in _TEXT_MAPS):
            in_chart = chart or any(key in CHART_VALUES for key in place)
            found |= {site.place: site for site in _in_map(place, node, in_chart)}
    return [*found.values()]


def _in_map(place: Place, node: dict[str, Value], in_chart: bool) -> Iterator[Site]:
    spread = in_chart and "repository" in node and "tag" in node and not _OTHER_REPOSITORY.fullmatch(_last_key(place))
    whole = [*_image_map(place, node)] if spread else []
    yield from whole
    for key, value in node.items():
        if _is_yaml_with_images(key, value):
            yield from _in_text((*place, key), value)
        elif "mage" not in key or (whole and key == "image" and isinstance(value, str)):
            continue
        elif named := _IMAGE_KEY.fullmatch(key):
            if isinstance(value, dict):
                yield from _image_map((*place, key), value)
            elif isinstance(value, str):
                yield from _image_string(place, node, key, key.removesuffix(named[1] or ""))
        elif _IMAGES_KEY.fullmatch(key) and isinstance(value, dict | list):
            yield from _image_collection((*place, key), value)


def _image_string(place: Place, node: dict[str, Value], key: str, stem: str) -> Iterator[Site]:
    value = node[key]
    in_container = key == "image" and _is_container(place) and value and "*" not in value
    if not (in_container or (looks_like_image(value) and (key == "image" or "/" in value or ":" in value))):
        return
    untagged = key.endswith(("Repository", "Repo"))
    tags = (f"{stem}Tag", f"{stem}_tag", *(("tag",) if stem == "image" else ()), *(("version",) if untagged else ()))
    tag = "" if split_image(value)[1] else next((each for each in tags if each in node), "")
    if tag or untagged:
        registry = "registry" if "registry" in node and not has_host(value) else f"{stem}Registry"
        yield Site((*place, key), view=Fields(place, key, tag, f"{stem}Digest", registry))
    else:
        yield Site((*place, key))


def _is_container(place: Place) -> bool:
    keys = place[-2:-1] if place and isinstance(place[-1], int) else place[-1:]
    return bool(keys) and keys[0] in _CONTAINERS


def _image_map(place: Place, node: dict[str, Value]) -> Iterator[Site]:
    if isinstance(node.get("reference"), str) and "repository" not in node:
        yield Site((*place, "reference"))
        return
    tag = "version" if "version" in node and "tag" not in node else "tag"
    digest = "sha" if "sha" in node and "digest" not in node else "digest"
    # A name alone could be that of anything.
    keys = ("repository", "repo", "image", *(("name",) if node.keys() & {tag, "registry", "pullPolicy"} else ()))
    repository = next((key for key in keys if isinstance(node.get(key), str) and node[key]), None)
    if not repository:
        return
    registry = "registry"
    # Some charts call the registry `repository`, and the rest `image` or `name`.
    rest = next((key for key in ("image", "name") if isinstance(node.get(key), str) and node[key]), None)
    if repository == "repository" and rest and registry not in node and not node[repository].endswith(f"/{node[rest]}"):
        registry, repository = repository, rest
    if looks_like_image(node[repository]):
        yield Site(place, view=Fields(place, repository, tag, digest, registry))


def _image_collection(place: Place, images: Value) -> Iterator[Site]:
    for key, each in images.items() if isinstance(images, dict) else enumerate(images):
        here = (*place, key)
        if isinstance(each, str):
            if ":" in each and looks_like_image(each):
                yield Site(here)
        elif isinstance(each, dict) and each.keys() & {"newName", "newTag"}:
            yield Site(here, view=Fields(here, "newName", "newTag", "digest", original="name"))
        elif isinstance(each, dict) and ("image" not in each or "repository" in each):
            yield from _image_map(here, each)


def _in_text(place: Place, text: str) -> Iterator[Site]:
    if (root := _read_values(text)) is not None:
        for site in _sites(maps_below(root, ()), chart=True):
            yield Site((*place, *site.place), view=Embedded(place, site))


def _is_yaml_with_images(key: str, value: Value) -> bool:
    """Whether this is chart values, or a chart's list of containers, in a string that may name images."""
    may_name = isinstance(value, str) and ":" in value and ("mage" in value or "repository" in value)
    return may_name and bool(_YAML_IN_TEXT.fullmatch(key))


def _last_key(place: Place) -> str:
    return str(place[-1]) if place else ""


def _read_values(text: str) -> Value:
    try:
        roots = embedded_yaml(text).roots
    except EngineError:
        return None
    if len(roots) > 1:
        return None
    return roots[0] if roots else {}  # only comments


def unreadable_values(resource: Typed) -> Iterator[tuple[Place, str]]:
    """Chart values in a string that seem to name images, but are not one YAML document: often a template."""
    for place, node in maps_in(resource):
        for key, text in node.items():
            if _is_yaml_with_images(key, text) and _read_values(text) is None:
                yield (*place, key), text


def lone_tags(resource: Typed) -> Iterator[tuple[Place, str]]:
    """The tags that leave the repository to the chart: in an image map, in values in a string, or in a parameter."""
    return _lone_tags(maps_in(resource))


def _lone_tags(maps: Iterable[tuple[Place, dict[str, Value]]]) -> Iterator[tuple[Place, str]]:
    for place, node in maps:
        if node.get("tag") and _IMAGE_KEY.fullmatch(_last_key(place)) and not [*_image_map(place, node)]:
            yield place, as_text(node["tag"])
        elif place[-3:-1] == ("helm", "parameters") and _TAG_PARAMETER.search(str(node.get("name"))):
            yield place, as_text(node.get("value"))
        for key, text in node.items():
            if _is_yaml_with_images(key, text) and (root := _read_values(text)) is not None:
                yield from (((*place, key), tag) for _, tag in _lone_tags(maps_below(root, ())))


def _named(data: Value, sites: list[Site], own_name: Value) -> list[Site]:
    """A container's name picks that container alone, even if something else here has the same name."""
    names = [_name(data, site, own_name) for site in sites]
    taken = {name for site, name in zip(sites, names, strict=True) if _is_container(site.place[:-1])}
    return [
        site._replace(name=name if _is_container(site.place[:-1]) or name not in taken else "")
        for site, name in zip(sites, names, strict=True)
    ]


def _name(data: Value, site: Site, own_name: Value) -> str:
    """The name of the nearest list element, or the nearest key, above the image. Failing those, the resource's."""
    if isinstance(site.view, Embedded):
        return _name(_read_values(lookup(data, site.view.place)), site.view.inner, own_name)
    place = site.place[:-1] if site.place[-2:] == ("image", "reference") else site.place
    place = place[:-1] if place and _IMAGE_KEY.fullmatch(str(place[-1])) else place
    while place and place[-1] in _WRAPPERS:
        place = place[:-1]
    if not place or place[-1] in CHART_VALUES:
        name = own_name
    else:
        name = lookup(data, (*place, "name")) if isinstance(place[-1], int) else place[-1]
    return name if isinstance(name, str) else ""


ANY_IMAGE = Shape("any image", _in_resource, parameter="container-name")
VALUES_IMAGE = Shape("any image", _in_values_file, parameter="container-name")


def add_image(registry: Registry, owner: str | Shape, path: str = ITSELF) -> Entry:
    """Register an image and its parts. Returns the entry of its repository."""
    image = getter_setter_entry(path, IMAGE_GROUP, "image")
    uri = getter_setter_entry(f"{path}#uri", URI_GROUP, "image-uri", accessor=PARTS)
    reference = getter_setter_entry(f"{path}#reference", REFERENCE_GROUP, "image-reference", accessor=PARTS)
    registry.add((IMAGE_GROUP, GENERAL_GROUP), (owner,), image)
    for entry in (uri, reference):
        registry.add((entry.attribute, GENERAL_GROUP, DETAIL_GROUP), (owner,), entry)
    every = path.replace("?name:container-name=%s", "*?name:container-name")
    registry.add(("container-images",), (owner,), replace(image, path=every))
    return uri
