"""The function that wraps an application's configuration file in a ConfigMap."""

import hashlib
from typing import Annotated

from functions.api import YAMLPayload
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.formats.yaml.dump import to_yaml
from functions.model.draft import Unit
from functions.text.lines import BOM
from functions.toolchains.kubernetes.toolchain import KUBERNETES
from functions.toolchains.table import TOOLCHAINS
from functions.values import METADATA, PLACEHOLDER, Value, as_text, canonical

_LONGEST_NAME = 240  # leaves room for the hash or the extension within the 253 that Kubernetes allows


@builtin(
    *(toolchain.name for toolchain in TOOLCHAINS.values() if toolchain.category == "AppConfig"), reads_context=True
)
def render_configmap(
    unit: Unit,
    immutable: Annotated[bool, Param("Mark it immutable, and end its name in a hash of its content")] = True,
    as_key_value: Annotated[bool, Param("For Env: one entry for each variable, as envFrom expects")] = False,
) -> YAMLPayload:
    """Wrap the file, less its configHub keys, in a ConfigMap named after the unit, with a placeholder namespace."""
    name = KUBERNETES.normalize_name(unit.context["UnitSlug"][:_LONGEST_NAME]) or "config"
    for resource in unit.resources:
        resource.delete((METADATA,))
    config = unit.flush()
    if as_key_value and unit.toolchain.name == "AppConfig/Env":
        data = {key: as_text(value) for resource in config.resources for key, value in resource.data.items()}
    else:
        data = {name + unit.toolchain.extension: config.text.removeprefix(BOM)}
    if immutable:
        name += "-" + hashlib.sha256(canonical(data).encode()).hexdigest()[:10]
    manifest: dict[str, Value] = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": PLACEHOLDER},
        **({"immutable": True} if immutable else {}),
        "data": data,
    }
    return {"Payload": to_yaml(manifest)}
