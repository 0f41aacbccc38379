"""Import by identity: text that describes what exists, and the state to go with it. Nothing is applied."""

import json
import re
import uuid
import zipfile
from collections.abc import Sequence
from contextlib import suppress

from functions.formats.hcl.values import write_value
from functions.model.draft import Unit
from functions.paths import parse_path
from functions.toolchains.table import parse_config
from functions.values import Value, leaves
from units.providers.errors import CheckError, ProviderError
from units.providers.opentofu.plans import plan_of
from units.providers.opentofu.policy import TOOLCHAIN
from units.providers.opentofu.states import instances, state_of
from units.providers.opentofu.values import SensitiveValue, Shape, is_empty, literal
from units.providers.opentofu.workspace import MAIN, PLAN, Workspace
from units.providers.records import Identity, Imported, Json

_BOOKKEEPING = ("id", "tags_all")
_ROUNDS = 6


def import_resources(workspace: Workspace, identities: Sequence[Identity], *, include_secrets: bool) -> Imported:
    (workspace.folder / "imports.tf").write_text(_import_blocks(workspace, identities), "utf-8")
    _generate(workspace)
    document, warnings = _plan_until_valid(workspace)
    with zipfile.ZipFile(workspace.folder / PLAN) as archive:
        file = json.loads(archive.read("tfstate"))  # what the plan started from, with the imports read in
    file["lineage"] = file.get("lineage") or str(uuid.uuid4())
    if include_secrets and _add_secrets(workspace, file):
        document, warnings = workspace.plan()
    for step in plan_of(workspace, document, ())["Steps"]:
        paths = ", ".join(change["Path"] for change in step["Properties"])
        warnings.append(f"The first plan will {step['Action'].lower()} {step['Resource']}: {paths}.")
    workspace.run("fmt", MAIN)
    text = (workspace.folder / MAIN).read_text("utf-8")
    return {"Toolchain": TOOLCHAIN, "Text": text, "State": state_of(workspace, file, "terraform"), "Warnings": warnings}


def _import_blocks(workspace: Workspace, identities: Sequence[Identity]) -> str:
    blocks: dict[str, str] = {}
    for identity in identities:
        kind, values = identity["ResourceType"], identity["Values"]
        fields = workspace.schemas.shape("identity", kind).schema.get("attributes")
        if not fields:
            raise ProviderError(f"{kind!a:.80} is not a resource type with an identity.")
        required = [name for name, field in fields.items() if field.get("required_for_import")]
        if missing := [name for name in required if values.get(name) is None]:
            raise ProviderError(f"{kind}: the identity lacks {', '.join(missing)}.")
        words = re.findall(r"[a-z0-9]+", " ".join(str(values[name]) for name in required).lower())
        name = re.sub(r"^(?![a-z])", "r", "_".join(words)[-60:])
        while f"{kind}.{name}" in blocks:
            name += "_"
        blocks[f"{kind}.{name}"] = write_value(literal(values))
    return "".join(f"import {{\nto = {to}\nidentity = {values}\n}}\n" for to, values in blocks.items())


def _generate(workspace: Workspace) -> None:
    generated = workspace.folder / "generated.tf"
    with suppress(CheckError):  # the engine often rejects the very text that it has just written
        workspace.run("plan", "-input=false", "-json", f"-generate-config-out={generated.name}")
    if not generated.exists():
        workspace.raise_failures()
        raise ProviderError("There is nothing to import.")
    text = re.sub(r"(?m)^# .*\n", "", generated.read_text("utf-8")).lstrip()
    generated.unlink()
    unit = Unit(parse_config(TOOLCHAIN, text), {})
    for resource in unit.resources:
        for place in _noise(resource.data, workspace.schemas.shape("managed", resource.type)):
            resource.delete(place)
    workspace.write(unit.written())


def _noise(body: Json, shape: Shape) -> list[tuple[str | int, ...]]:
    places: list[tuple[str | int, ...]] = []
    for name, member in shape.members().items():
        if name not in body or member.schema.get("required"):
            continue
        if "block" in member.schema:
            places += [(name, i, *place) for i, block in enumerate(body[name]) for place in _noise(block, member)]
        elif is_empty(body[name]) or (name in _BOOKKEEPING and member.schema.get("computed")):
            places.append((name,))
    return places


def _plan_until_valid(workspace: Workspace) -> tuple[Json, list[str]]:
    """Plan, and drop generated attributes that a provider rejects until the plan succeeds.

    Each round drops a resource's rejected attributes that are empty or zero. If it has none, it drops the last one.
    """
    for _ in range(_ROUNDS):
        try:
            return workspace.plan()
        except CheckError as error:
            unit = Unit(workspace.config, {})
            for resource in unit.resources:
                paths = [f["Path"] for f in error.failures if f["Resource"] == str(resource) and f["Path"]]
                places = [tuple(s.name if s.index is None else s.index for s in parse_path(p).segments) for p in paths]
                for place in [place for place in places if not resource.get(place)] or places[-1:]:
                    resource.delete(place)
            if (config := unit.written()) is workspace.config:
                raise
            workspace.write(config)
    return workspace.plan()


def _add_secrets(workspace: Workspace, file: Json) -> bool:
    unit = Unit(workspace.config, {})
    found: dict[str, Value] = {f"{i['type']} {i['name']}": i["values"] for i in instances(workspace, file)}
    for resource in unit.resources:
        members = workspace.schemas.shape("managed", resource.type).members()
        for place, leaf in leaves(found[str(resource)]):
            schema = members[str(place[0])].schema
            settable = len(place) == 1 and (schema.get("required") or schema.get("optional"))
            if settable and isinstance(leaf, SensitiveValue) and not is_empty(leaf.value):
                resource.set(place, literal(leaf.value))
    changed = (config := unit.written()) is not workspace.config
    workspace.write(config)
    return changed
