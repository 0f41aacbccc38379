"""The function that finds Secrets whose values anyone can read."""

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.engine.findings import Finding, findings, judge
from functions.model.draft import Unit
from functions.toolchains.kubernetes.types import SECRET, TOOLCHAIN
from functions.values import PLACEHOLDER, Place, Value

_SOPS_START = "ENC[AES256_GCM,data:"


@builtin(TOOLCHAIN)
def vet_no_plain_secrets(unit: Unit) -> ValidationResult:
    """Fail on each value in a Secret's data or stringData, unless it is empty, a placeholder or encrypted by SOPS.

    The result names the keys, and never holds their values.
    """
    found: list[Finding] = []
    for secret in unit.of_type(SECRET):
        for field in ("data", "stringData"):
            values = secret.get((field,))
            places: list[Place] = [(field, key) for key in values] if isinstance(values, dict) else [(field,)]
            plain = [place for place in places if _is_plain(secret.get(place))]
            found += findings(secret, ((place, "the Secret holds this value unencrypted") for place in plain))
    result = judge(found)
    for attribute in result.get("FailedAttributes", []):
        attribute["Value"], attribute["DataType"] = "", "string"
        attribute.pop("Comment", None)
    return result


def _is_plain(value: Value) -> bool:
    return value not in (None, "", PLACEHOLDER) and not (isinstance(value, str) and value.startswith(_SOPS_START))
