"""The Pod Security Standards, as the admission plug-in of Kubernetes 1.34 applies them."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeAlias

from functions.toolchains.kubernetes.choices import HOOKS, PROBES
from functions.toolchains.kubernetes.types import CONTAINER_LISTS
from functions.values import Fault, Place, Value, as_text, lookup

CONTEXT = "securityContext"

_DEFAULT_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_SELINUX_TYPES = ("container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SAFE_SYSCTLS = (
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.ip_{name}" for name in ("local_port_range", "local_reserved_ports", "unprivileged_port_start")),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
    "net.ipv4.ping_group_range",
)
_VOLUME_SOURCES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral"),
    *("image", "persistentVolumeClaim", "projected", "secret"),
)
_CONFINED = ("RuntimeDefault", "Localhost")
_APP_ARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"


class Pod:
    """A pod spec in a resource's data, which may be of any shape. Places start at the resource.

    One that is not `whole` only adds containers to a pod that is made elsewhere, so it is not asked for what it lacks.
    """

    def __init__(self, data: Value, place: Place, *, whole: bool) -> None:
        self.data, self.place, self.whole = data, place, whole
        self.containers = [at for kind in CONTAINER_LISTS for at in self.elements(place, kind)]
        self.contexts = [(*at, CONTEXT) for at in (place, *self.containers) if self.get(at, CONTEXT)]
        self.is_linux = self.get(place, "os", "name") != "windows"

    def get(self, place: Place, *keys: str) -> Value:
        return lookup(self.data, place + keys)

    def elements(self, place: Place, *keys: str) -> list[Place]:
        found = self.get(place, *keys)
        return [(*place, *keys, index) for index in range(len(found))] if isinstance(found, list) else []

    def must_be_unset(self, place: Place, *keys: str) -> Iterator[Fault]:
        """A fault unless the value is missing or its type's zero, which the API server does not tell apart."""
        if value := self.get(place, *keys):
            yield place + keys, f"{_shown(value)} is not allowed"

    def must_be_among(self, allowed: Collection[str], place: Place, *keys: str) -> Iterator[Fault]:
        if (value := self.get(place, *keys)) not in (None, "", *allowed):
            hint = f"; use {' or '.join(allowed)}" if len(allowed) < 5 else ""
            yield place + keys, f"{_shown(value)} is not allowed{hint}"

    def inherit_nothing(self, *keys: str) -> list[Place]:
        """Where containers lack a setting that the pod does not supply either."""
        if not self.whole or self.get(self.place, CONTEXT, *keys) not in (None, ""):
            return []
        return [(*at, CONTEXT, *keys) for at in self.containers if self.get(at, CONTEXT, *keys) in (None, "")]


Check: TypeAlias = Callable[[Pod], Iterator[Fault]]


def _shown(value: Value) -> str:
    return as_text(value)[:100]


def _host_process(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        yield from pod.must_be_unset(context, "windowsOptions", "hostProcess")


def _host_namespaces(pod: Pod) -> Iterator[Fault]:
    for key in ("hostNetwork", "hostPID", "hostIPC"):
        yield from pod.must_be_unset(pod.place, key)


def _privileged(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        yield from pod.must_be_unset(context, "privileged")


def _added_capabilities(pod: Pod, allowed: Collection[str] = _DEFAULT_CAPABILITIES) -> Iterator[Fault]:
    for context in pod.contexts:
        for added in pod.elements(context, "capabilities", "add"):
            if pod.get(added) not in allowed:
                yield added, f"the capability {_shown(pod.get(added))} may not be added"


def _host_paths(pod: Pod) -> Iterator[Fault]:
    for volume in pod.elements(pod.place, "volumes"):
        if pod.get(volume, "hostPath") is not None:
            yield (*volume, "hostPath"), "a hostPath volume is not allowed"


def _host_ports(pod: Pod) -> Iterator[Fault]:
    for container in pod.containers:
        for port in pod.elements(container, "ports"):
            yield from pod.must_be_unset(port, "hostPort")


def _probe_hosts(pod: Pod) -> Iterator[Fault]:
    for container in pod.containers:
        for handler in (*((*container, name) for name in PROBES), *((*container, "lifecycle", name) for name in HOOKS)):
            for action in ("httpGet", "tcpSocket") if pod.get(handler) else ():
                yield from pod.must_be_unset(handler, action, "host")


def _app_armor(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        yield from pod.must_be_among(_CONFINED, context, "appArmorProfile", "type")
    place = (*pod.place[:-1], "metadata", "annotations")
    annotations = pod.get(place)
    for key, value in annotations.items() if isinstance(annotations, dict) else ():
        if key.startswith(_APP_ARMOR_ANNOTATION) and not as_text(value).startswith("localhost/"):
            yield from pod.must_be_among(("runtime/default",), place, key)


def _selinux(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        yield from pod.must_be_among(_SELINUX_TYPES, context, "seLinuxOptions", "type")
        yield from pod.must_be_unset(context, "seLinuxOptions", "user")
        yield from pod.must_be_unset(context, "seLinuxOptions", "role")


def _proc_mount(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        yield from pod.must_be_among(("Default",), context, "procMount")


def _seccomp(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        yield from pod.must_be_among(_CONFINED, context, "seccompProfile", "type")


def _sysctls(pod: Pod) -> Iterator[Fault]:
    for sysctl in pod.elements(pod.place, CONTEXT, "sysctls"):
        yield from pod.must_be_among(_SAFE_SYSCTLS, sysctl, "name")


def _volume_types(pod: Pod) -> Iterator[Fault]:
    for place in pod.elements(pod.place, "volumes"):
        volume = pod.get(place)
        for source, settings in volume.items() if isinstance(volume, dict) else ():
            if settings is not None and source not in ("name", *_VOLUME_SOURCES):
                yield (*place, source), f"a {source[:100]} volume is not allowed"


def _escalation(pod: Pod) -> Iterator[Fault]:
    for container in pod.containers if pod.is_linux else ():
        place = (*container, CONTEXT, "allowPrivilegeEscalation")
        if (value := pod.get(place)) is not False and (pod.whole or value is not None):
            yield place, "must be false"


def _non_root(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        if (value := pod.get(context, "runAsNonRoot")) is not None and value is not True:
            yield (*context, "runAsNonRoot"), "must be true"
    yield from ((place, "must be true, here or for the whole pod") for place in pod.inherit_nothing("runAsNonRoot"))


def _non_root_user(pod: Pod) -> Iterator[Fault]:
    for context in pod.contexts:
        if pod.get(context, "runAsUser") == 0:
            yield (*context, "runAsUser"), "must not be 0"


def _required_seccomp(pod: Pod) -> Iterator[Fault]:
    yield from _seccomp(pod)
    for place in pod.inherit_nothing("seccompProfile", "type") if pod.is_linux else ():
        yield place, "must be RuntimeDefault or Localhost, here or for the whole pod"


def _dropped_capabilities(pod: Pod) -> Iterator[Fault]:
    yield from _added_capabilities(pod, ("NET_BIND_SERVICE",))
    for container in pod.containers if pod.is_linux and pod.whole else ():
        place = (*container, CONTEXT, "capabilities", "drop")
        if "ALL" not in map(pod.get, pod.elements(place)):
            yield place, "must include ALL"


# By the names that the standards give their controls. A restricted check takes the place of the one of its name.
BASELINE: dict[str, Check] = {
    "HostProcess": _host_process,
    "Host Namespaces": _host_namespaces,
    "Privileged Containers": _privileged,
    "Capabilities": _added_capabilities,
    "HostPath Volumes": _host_paths,
    "Host Ports": _host_ports,
    "Host Probes / Lifecycle Hooks": _probe_hosts,
    "AppArmor": _app_armor,
    "SELinux": _selinux,
    "/proc Mount Type": _proc_mount,
    "Seccomp": _seccomp,
    "Sysctls": _sysctls,
}
RESTRICTED: dict[str, Check] = {
    **{name: check for name, check in BASELINE.items() if check is not _host_paths},
    "Volume Types": _volume_types,
    "Privilege Escalation": _escalation,
    "Running as Non-root": _non_root,
    "Running as Non-root user": _non_root_user,
    "Seccomp": _required_seccomp,
    "Capabilities": _dropped_capabilities,
}
LEVELS = {"baseline": BASELINE, "restricted": RESTRICTED}


def violations(pod: Pod, level: str) -> Iterator[Fault]:
    for name, check in LEVELS[level].items():
        for place, reason in check(pod):
            yield place, f"{reason} ({level}: {name})"
