"""Versioned identity schemas, and the rules that identities obey."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from functions.values import Value
from units.providers.errors import ProviderError
from units.providers.records import Identity, IdentitySchema, Json

_SCALARS = {"string": (str,), "int": (int,), "float": (int, float), "bool": (bool,)}


@dataclass(frozen=True)
class IdentityAttribute:
    type: Literal["string", "int", "float", "bool"] = "string"
    required_for_import: bool = False
    optional_for_import: bool = False
    is_list: bool = False

    def accepts(self, value: Value) -> bool:
        items = value if isinstance(value, list) else [value]
        return isinstance(value, list) == self.is_list and all(type(item) in _SCALARS[self.type] for item in items)


@dataclass(frozen=True)
class IdentitySpec:
    """`upgraders[n]` takes the values of version n to version n + 1."""

    fields: Mapping[str, IdentityAttribute]
    version: int = 0
    upgraders: Mapping[int, Callable[[Json], Json]] = field(default_factory=dict)

    def validate(self, owner: str) -> None:
        if not self.fields:
            raise ProviderError(f"{owner}: an identity needs a field")
        if self.version < 0 or set(self.upgraders) != set(range(self.version)):
            raise ProviderError(f"{owner}: identity version {self.version} needs one upgrader for each earlier one")
        for name, attribute in self.fields.items():
            if attribute.type not in _SCALARS:
                raise ProviderError(f"{owner}: identity field {name} must be a scalar or a list of scalars")
            if attribute.required_for_import == attribute.optional_for_import:
                raise ProviderError(f"{owner}: identity field {name} must be either required or optional for import")

    def identity(self, owner: str, values: Value) -> Identity:
        if not isinstance(values, dict) or all(value is None for value in values.values()):
            raise ProviderError(f"{owner}: the identity is missing")
        if unknown := values.keys() - self.fields.keys():
            raise ProviderError(f"{owner}: {min(unknown)!a} is not a field of the identity")
        for name, attribute in self.fields.items():
            if values.get(name) is None:
                if attribute.required_for_import:
                    raise ProviderError(f"{owner}: the identity lacks {name}")
            elif not attribute.accepts(values[name]):
                raise ProviderError(f"{owner}: identity field {name} has the wrong type")
        present = {name: value for name, value in values.items() if value is not None}
        return {"ResourceType": owner, "Version": self.version, "Values": present}

    def upgraded(self, stored: Identity) -> Identity:
        owner, values, version = stored["ResourceType"], stored["Values"], stored.get("Version", self.version)
        if not 0 <= version <= self.version:
            raise ProviderError(f"{owner}: the identity has version {version}; the provider knows 0 to {self.version}")
        for step in range(version, self.version):
            values = self.upgraders[step](dict(values))
        return self.identity(owner, {name: value for name, value in values.items() if name in self.fields})

    def record(self, owner: str) -> IdentitySchema:
        return {
            "ResourceType": owner,
            "Version": self.version,
            "Fields": [
                {
                    "Name": name,
                    "Type": f"list({a.type})" if a.is_list else a.type,
                    "RequiredForImport": a.required_for_import,
                    "OptionalForImport": a.optional_for_import,
                }
                for name, a in self.fields.items()
            ],
        }
