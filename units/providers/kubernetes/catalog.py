"""The kinds that a cluster serves, and where."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from units.providers.errors import ProviderError
from units.providers.kubernetes.client import Client

_SEGMENT = re.compile(r"(?!\.\.?\Z)[^/%?#\x00-\x1f\x7f]{1,253}")


@dataclass(frozen=True)
class ServedKind:
    api_version: str
    name: str
    plural: str
    namespaced: bool
    listable: bool = True

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    def path(self, namespace: str = "", name: str = "") -> str:
        scope = ("namespaces", namespace) if self.namespaced and namespace else ()
        return _path(self.api_version, *scope, self.plural, *([name] if name else []))


class Catalog:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._kinds: dict[str, dict[str, ServedKind]] = {}

    def kinds(self, api_version: str) -> dict[str, ServedKind]:
        served = (self._client.find(_path(api_version)) or {}).get("resources") or ()
        self._kinds[api_version] = {
            r["kind"]: ServedKind(
                api_version, r["kind"], r["name"], r["namespaced"], {"list", "patch"} <= set(r["verbs"])
            )
            for r in served
            if "/" not in r["name"]
        }
        return self._kinds[api_version]

    def exact(self, api_version: str, name: str) -> ServedKind | None:
        """The kind in exactly this version. If it is not cached, ask again: its definition may be new."""
        return self._kinds.get(api_version, {}).get(name) or self.kinds(api_version).get(name)

    def any_version(self, group: str, name: str) -> ServedKind | None:
        versions = [v["groupVersion"] for v in self._group_versions(group)] if group else ["v1"]
        return next(filter(None, (self.exact(version, name) for version in versions)), None)

    def versions(self) -> Iterator[str]:
        """Every API version that the cluster serves. Within a group, the preferred version comes first."""
        yield "v1"
        for group in self._client.request("GET", "/apis").get("groups", ()):
            yield from (version["groupVersion"] for version in group["versions"])

    def _group_versions(self, group: str) -> list[dict[str, str]]:
        return list((self._client.find(f"/apis/{_segment(group)}") or {}).get("versions", ()))


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def is_segment(text: object) -> bool:
    return isinstance(text, str) and bool(_SEGMENT.fullmatch(text))


def _segment(text: str) -> str:
    if not is_segment(text):
        raise ProviderError(f"{text!a:.80} cannot be a name in Kubernetes.")
    return text


def _path(api_version: str, *rest: str) -> str:
    return "/".join(("/apis" if "/" in api_version else "/api", *map(_segment, (*api_version.split("/", 1), *rest))))
