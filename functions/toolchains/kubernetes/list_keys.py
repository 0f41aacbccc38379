"""The field that tells the elements of a Kubernetes list apart."""

from functions.values import Value

# By the list's own name. Where lists of one name differ by owner, the first field that fits is the key.
_KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("containers", "initContainers", "ephemeralContainers", "env", "volumes"), ("name",)),
    **dict.fromkeys(("imagePullSecrets", "secrets", "webhooks", "resourceClaims", "schedulingGates"), ("name",)),
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
    "ports": ("containerPort", "port"),
    "hostAliases": ("ip",),
    "ownerReferences": ("uid",),
}


def key_field(list_name: str, elements: list[Value]) -> str | None:
    """The key of a list, if every element has it. Its values may still repeat, as for one port with two protocols."""
    for field in _KEYS.get(list_name, ()):
        if all(isinstance(element, dict) and isinstance(element.get(field), str | int) for element in elements):
            return field
    return None
