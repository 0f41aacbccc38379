"""vet-pod-security objects to what a real API server objects to, check by check."""

import copy
import json
import re

import pytest

from functions.engine.locating import Locator
from functions.toolchains.kubernetes.pod_security import LEVELS
from functions.toolchains.kubernetes.types import POD_SPECS
from functions.toolchains.table import parse_config
from tests.functions.helpers import DEPLOYMENT, K8S, call, validate
from tests.support.cluster import cluster  # noqa: F401

HARDENED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
TEMPLATE = {
    "metadata": {"labels": {"app": "web"}},
    "spec": {
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "initContainers": [{"name": "init", "image": "init:1", "securityContext": HARDENED}],
        "containers": [{"name": "web", "image": "web:1", "securityContext": HARDENED}],
    },
}
POD, INIT, WEB = "securityContext", "initContainers 0 securityContext", "containers 0 securityContext"
WINDOWS = {"os": {"name": "windows"}, WEB: None, INIT: None, f"{POD} seccompProfile": None}
CAPABILITIES = """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID
SYS_CHROOT NET_RAW SYS_ADMIN ALL chown CAP_CHOWN"""
SYSCTLS = """ip_local_port_range ip_local_reserved_ports ip_unprivileged_port_start ping_group_range tcp_syncookies
tcp_fin_timeout tcp_rmem tcp_wmem tcp_keepalive_time tcp_keepalive_intvl tcp_keepalive_probes ip_forward
tcp_notsent_lowat tcp_slow_start_after_idle"""
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
VOLUMES = {
    "hostPath": {"path": "/"},
    "nfs": {"server": "files", "path": "/"},
    "gitRepo": {"repository": "r"},
    "configMap": {"name": "a"},
    "secret": {"secretName": "a"},
    "csi": {"driver": "a"},
    "persistentVolumeClaim": {"claimName": "a"},
    "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}},
    "image": {"reference": "a:1"},
    **{source: {} for source in ("emptyDir", "downwardAPI", "projected")},
}
# Each is a change to TEMPLATE's spec, by keys and indexes with spaces between them.
CHANGES = [
    {},
    *({key: value} for key in ("hostNetwork", "hostPID", "hostIPC") for value in (True, False)),
    *({f"{at} windowsOptions": {"hostProcess": on}, "hostNetwork": on} for at in (POD,) for on in (True, False)),
    {**{f"{at} windowsOptions": {"hostProcess": True} for at in (INIT, WEB)}, "hostNetwork": True},
    *({at: {"privileged": on}} for at in (INIT, WEB) for on in (True, False)),
    *({f"{WEB} capabilities add": [name]} for name in CAPABILITIES.split()),
    *({f"{INIT} capabilities drop": names} for names in (None, [], ["all"], ["NET_RAW"], ["KILL", "ALL"])),
    *({"volumes": [{"name": "v", source: settings}]} for source, settings in VOLUMES.items()),
    {"volumes": [{"name": "v"}]},
    *({"containers 0 ports": [{"containerPort": 80, "hostPort": port}]} for port in (0, 80)),
    *(
        {f"containers 0 {handler}": {action: {"port": 80, "host": host}}}
        for handler in ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle postStart", "lifecycle preStop")
        for action, host in (("httpGet", "elsewhere"), ("tcpSocket", "elsewhere"), ("httpGet", ""))
    ),
    *(
        {f"{at} {profile}": value}
        for at in (POD, WEB)
        for profile in ("appArmorProfile", "seccompProfile")
        for value in (
            {"type": "Unconfined"},
            {"type": "RuntimeDefault"},
            {"type": "Localhost", "localhostProfile": "p"},
        )
    ),
    *(
        {"annotations": {"container.apparmor.security.beta.kubernetes.io/web": value}}
        for value in ("unconfined", "runtime/default", "localhost/p", "")
    ),
    *({f"{POD} seLinuxOptions": {"type": f"container_{name}t"}} for name in ("", "init_", "kvm_", "engine_", "x_")),
    *({f"{WEB} seLinuxOptions": {key: "x"}} for key in ("type", "user", "role", "level")),
    *({f"{WEB} procMount": value, "hostUsers": False} for value in ("Unmasked", "Default")),
    *({f"{POD} sysctls": [{"name": f"net.ipv4.{name}", "value": "1"}]} for name in SYSCTLS.split()),
    *({f"{POD} sysctls": [{"name": f"kernel{name}", "value": "1"}]} for name in (".shm_rmid_forced", "/msgmax")),
    *({f"{INIT} allowPrivilegeEscalation": value} for value in (None, True)),
    *(
        {f"{POD} runAsNonRoot": pod, f"{INIT} runAsNonRoot": init, f"{WEB} runAsNonRoot": True}
        for pod in (None, True, False)
        for init in (None, True, False)
    ),
    *({f"{at} runAsUser": user} for at in (POD, WEB) for user in (0, 1000)),
    {f"{POD} runAsUser": 0, f"{POD} runAsNonRoot": None, "hostUsers": False},
    {f"{POD} seccompProfile": None, f"{WEB} seccompProfile": {"type": "RuntimeDefault"}},
    {f"{POD} seccompProfile": None, **{f"{at} seccompProfile": {"type": "RuntimeDefault"} for at in (INIT, WEB)}},
    WINDOWS,
    {**WINDOWS, POD: None},
]
# What the API server's warning says for each of our checks.
WORDS = {
    "HostProcess": "hostProcess",
    "Host Namespaces": "host namespaces",
    "Privileged Containers": "privileged",
    "Capabilities": "(non-default|unrestricted) capabilities",
    "HostPath Volumes": "hostPath volumes",
    "Host Ports": "hostPort",
    "Host Probes / Lifecycle Hooks": "probe or lifecycle host",
    "AppArmor": "forbidden AppArmor profiles?",
    "SELinux": "seLinuxOptions",
    "/proc Mount Type": "procMount",
    "Seccomp": "seccompProfile",
    "Sysctls": "forbidden sysctls",
    "Volume Types": "restricted volume types",
    "Privilege Escalation": "allowPrivilegeEscalation != false",
    "Running as Non-root": "runAsNonRoot != true",
    "Running as Non-root user": "runAsUser=0",
}


def changed(change):
    template = json.loads(json.dumps(TEMPLATE))
    for path, value in change.items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split())
        node = template["metadata" if path == "annotations" else "spec"]
        for step in parents:
            node = node[step] if isinstance(step, int) else node.setdefault(step, {})
        node[last] = copy.deepcopy(value)
    return template


def workload(resource_type, template):
    api_version, _, kind = resource_type.rpartition("/")
    data = template
    for key in reversed(POD_SPECS[resource_type].split(".")[:-1]):
        data = {key: data}
    return {**data, "apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}}


def check(data, level):
    return validate(json.dumps(data), call("vet-pod-security", level))


@pytest.mark.parametrize("level", LEVELS)
def test_each_check_agrees_with_the_api_server(cluster, level):  # noqa: F811
    namespace, seen, disagreements = cluster.namespace(), set(), []
    labels = {"pod-security.kubernetes.io/warn": level, "pod-security.kubernetes.io/warn-version": "v1.34"}
    cluster.patch(f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})
    for change in CHANGES:
        data = workload("v1/PodTemplate", changed(change))
        reply = cluster.http.post(f"/api/v1/namespaces/{namespace}/podtemplates?dryRun=All", json=data)
        assert reply.is_success, (change, reply.text)
        warning = "".join(each for each in reply.headers.get_list("Warning") if "would violate PodSecurity" in each)
        theirs = {name for name, words in WORDS.items() if re.search(rf'(": |\), ){words} \(', warning)}
        result = check(data, level)
        ours = {detail.rpartition(f"({level}: ")[2][:-1] for detail in result.get("Details", [])}
        if (ours, result["Passed"]) != (theirs, not warning):
            disagreements.append((change, ours, warning))
        seen |= theirs
    assert disagreements == []
    assert seen == LEVELS[level].keys()


@pytest.mark.parametrize("resource_type", POD_SPECS)
def test_every_kind_of_workload_is_checked(resource_type):
    assert check(workload(resource_type, changed({})), "restricted")["Passed"]
    debugger = {"name": "debug", "image": "debug:1", "securityContext": {"privileged": True}}
    [failed] = check(workload(resource_type, changed({"ephemeralContainers": [debugger]})), "baseline")[
        "FailedAttributes"
    ]
    assert failed["Path"] == f"{POD_SPECS[resource_type]}.ephemeralContainers.0.securityContext.privileged"


def test_a_custom_resources_pod_is_checked_and_extra_containers_only_for_what_they_set():
    rollout = DEPLOYMENT.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout")
    assert not validate(rollout, call("vet-pod-security", "restricted"))["Passed"]
    head = {"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "db"}}
    extra = {"name": "a", "image": "a:1"}
    assert check({**head, "spec": {"initContainers": [extra]}}, "restricted")["Passed"]
    extra["securityContext"] = {"privileged": True}
    assert not check({**head, "spec": {"initContainers": [extra]}}, "restricted")["Passed"]


def test_findings_point_at_the_value_or_at_the_container_that_lacks_it():
    text = DEPLOYMENT.replace("containerPort: 80\n", "containerPort: 80\n          hostPort: 80\n")
    result = validate(text, call("vet-pod-security", "restricted"))
    found = Locator(parse_config(K8S, text)).objections(result["Details"], result["FailedAttributes"])
    lines = {each.path.removeprefix("spec.template.spec."): text.splitlines()[each.line - 1].strip() for each in found}
    assert lines["containers.0.ports.0.hostPort"] == "hostPort: 80"
    assert lines["containers.1.securityContext.runAsNonRoot"] == "- name: proxy"


def test_a_merge_key_cannot_hide_a_value_from_the_check():
    text = DEPLOYMENT + "      hostPID: false\n      <<: {hostPID: true}\n"
    [detail] = validate(text, call("vet-pod-security"))["Details"]
    assert "hostPID: true is not allowed" in detail
    assert "kubectl" in detail


@pytest.mark.parametrize("value", ["text", 3, [None, [], "x"], {"a": []}])
@pytest.mark.parametrize("path", ["containers", "volumes", "annotations", POD, WEB, f"{WEB} capabilities add", "os"])
def test_a_value_of_the_wrong_shape_gives_a_verdict(path, value):
    assert not check(workload("v1/PodTemplate", changed({path: value, "hostPID": True})), "restricted")["Passed"]
