"""The Kubernetes/YAML toolchain: which documents are resources, and what they are called."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from functions.errors import ParseError
from functions.formats.document import Document
from functions.formats.yaml import scalars
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.reader import TEMPLATE
from functions.model.resource import Identity
from functions.model.toolchain import CONTEXT_FIELDS, Toolchain
from functions.text.lines import BOM
from functions.toolchains.helm import HELM_ACTION, unquoted_actions
from functions.toolchains.kubernetes.registry import build_registry
from functions.toolchains.kubernetes.types import NAME_PLACE, TOOLCHAIN, is_list
from functions.values import Place, Value, as_text, leaves, lookup

# Narrower than HELM_ACTION, because every stored unit must stay readable.
_LEADING_ACTION = re.compile(r"\{\{-?\s*(?:\$?\.(?:Values|Release|Chart)\b|include\s)")
_BUILT_IN = re.compile(
    r"(?:(?:apps|autoscaling|batch|extensions|policy|(?!kubeadm|audit|.*config)[\w.]+\.k8s\.io)/)?v\d\w*"
)


def _identify(document: Document) -> Iterator[Identity]:
    for index, root in enumerate(document.roots):
        if is_list(root):
            # The API server leaves the type out of the items of a typed list, such as a PodList.
            kind = root["kind"].removesuffix("List")
            implied = {"apiVersion": root.get("apiVersion"), "kind": kind} if kind else {}
            for position, item in enumerate(root["items"]):
                yield _identity(
                    document, (index, "items", position), implied | item if isinstance(item, dict) else item
                )
        else:
            yield _identity(document, (index,), root)
    if "{{" in document.text and _LEADING_ACTION.search(document.text):
        _refuse_unrendered(document)


def _refuse_unrendered(document: Document) -> None:
    """Nothing renders a built-in kind's labels and images later. A custom resource may hand its strings to a chart."""
    for place, value in leaves(document.roots):
        if (place[-1] == "image" or "labels" in place[-2:-1]) and _LEADING_ACTION.search(as_text(value)):
            depth = 3 if place[1] == "items" and is_list(lookup(document.roots, place[:1])) else 1
            if is_built_in(lookup(document.roots, place[:depth])) or place[depth : depth + 1] == ("metadata",):
                raise ParseError(TEMPLATE, document.line(place), 1)


def is_built_in(data: Value) -> bool:
    """Whether the API server itself defines the resource's group."""
    return bool(_BUILT_IN.fullmatch(as_text(lookup(data, ("apiVersion",)))))


@lru_cache(maxsize=1)  # each resource of a unit may ask
def _unquoted(text: str) -> dict[str, int]:
    return unquoted_actions(text.removeprefix(BOM))


def _identity(document: Document, place: Place, data: Value) -> Identity:
    def field(*keys: str, fallback: str | None = None) -> str:
        value = lookup(data, keys)
        if type(value) is str and value and "{{" not in value:
            return value
        if value in (None, "") and fallback is not None:
            return fallback
        if value in (None, "") or isinstance(value, dict | list):
            reason = f"a Kubernetes resource needs {'.'.join(keys)}, as a string"
        elif "{{" in (text := as_text(value)) and (HELM_ACTION.search(text) or text in _unquoted(document.text)):
            reason = TEMPLATE
        else:
            return text
        raise ParseError(reason, document.line((*place, *keys)), 1)

    resource_type = f"{field('apiVersion')}/{field('kind')}"
    name = field("metadata", "name", fallback="") or field("metadata", "generateName", fallback="")
    name = name or field("metadata", "name")
    return Identity(place, resource_type, f"{field('metadata', 'namespace', fallback='')}/{name}", name, "Resource")


def _normalize_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


KUBERNETES = Toolchain(
    name=TOOLCHAIN,
    extension=".yaml",
    syntax="yaml",
    parse=partial(YamlDocument.parse, schema=scalars.KUBERNETES),
    identify=_identify,
    registry=build_registry(),
    normalize_name=_normalize_name,
    name_separator="-",
    name_place=NAME_PLACE,
    context_places={field: ("metadata", "annotations", f"confighub.com/{field}") for field in CONTEXT_FIELDS},
    category="Resource",
)
