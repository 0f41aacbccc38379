"""Rules between fields, which two valid versions of an object can break when they are combined.

The API server refuses most of these. The rest, such as a probe of a port name that no longer exists, fail in the pod.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress

from functions.errors import EngineError
from functions.toolchains.kubernetes.choices import HANDLERS, HOOKS, PROBES
from functions.toolchains.kubernetes.quantity import parse_quantity
from functions.values import Value, as_text, lookup

Map = dict[str, Value]
Rule = Callable[[Map], Iterator[str]]

_SECRET_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}
_BALANCER_FIELDS = ("loadBalancerClass", "loadBalancerSourceRanges", "allocateLoadBalancerNodePorts")
_REQUIRED = {
    "httpGet": ("port",),
    "tcpSocket": ("port",),
    "secretKeyRef": ("name", "key"),
    "configMapKeyRef": ("name", "key"),
    "persistentVolumeClaim": ("claimName",),
    "hostPath": ("path",),
    "seccompProfile": ("type",),
}


def inconsistencies(data: Value) -> set[tuple[str, ...]]:
    """Each broken rule, after the keys and names that lead to it, so that it compares equal across versions."""
    if not isinstance(data, dict):
        return set()
    claims = _maps(lookup(data, ("spec", "volumeClaimTemplates")))
    found: set[tuple[str, ...]] = {(fault,) for fault in _KINDS.get(str(data.get("kind")), _nothing)(data)}
    for trail, name, part in _walk(data, (), ""):
        faults = [*_BY_NAME.get(name, _nothing)(part)]
        faults += [f"needs {key}" for key in _REQUIRED.get(name, ()) if key not in part]
        if isinstance(part.get("containers"), list):
            faults += _pod(part, [lookup(claim, ("metadata", "name")) for claim in claims])
        found.update((*trail, fault) for fault in faults)
    return found


def _walk(value: Value, trail: tuple[str, ...], name: str) -> Iterator[tuple[tuple[str, ...], str, Map]]:
    if isinstance(value, dict):
        yield trail, name, value
        for key, item in value.items():
            if isinstance(item, dict | list) and key != "openAPIV3Schema":
                yield from _walk(item, (*trail, key), key)
    for item in _maps(value):
        yield from _walk(item, (*trail, as_text(item.get("name"))), name)


def _map(value: Value) -> Map:
    return value if isinstance(value, dict) else {}


def _list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else []


def _maps(value: Value) -> list[Map]:
    return [item for item in _list(value) if isinstance(item, dict)]


def _nothing(_: Map) -> Iterator[str]:
    return iter(())


def _broken(rules: dict[str, object]) -> Iterator[str]:
    return (fault for fault, broken in rules.items() if broken)


def _repeated(what: str, values: Iterable[Value]) -> Iterator[str]:
    counts: Counter[Hashable] = Counter(as_text(value) for value in values if value)
    return (f"{what} {value} is there twice" for value, times in counts.items() if times > 1)


def _numbers(ports: list[Map], field: str) -> list[Value]:
    return [[port[field], port.get("protocol") or "TCP", port.get("hostIP")] for port in ports if port.get(field)]


def _exceeds(low: Value, high: Value) -> bool:
    with suppress(EngineError):
        return parse_quantity(low) > parse_quantity(high)
    return False


def _pod(pod: Map, claim_templates: list[Value]) -> Iterator[str]:
    containers = [*_maps(pod["containers"]), *_maps(pod.get("initContainers"))]
    volumes = {as_text(name) for name in (*claim_templates, *(v.get("name") for v in _maps(pod.get("volumes"))))}
    claims = {as_text(claim.get("name")) for claim in _maps(pod.get("resourceClaims"))}
    ports = [port for container in _maps(pod["containers"]) for port in _maps(container.get("ports"))]
    yield from _repeated("container", (container.get("name") for container in containers))
    yield from _repeated("host port", _numbers(ports, "containerPort" if pod.get("hostNetwork") else "hostPort"))
    spreads = _maps(pod.get("topologySpreadConstraints"))
    yield from _repeated("spread", ([each.get("topologyKey"), each.get("whenUnsatisfiable")] for each in spreads))
    for container in containers:
        used = (*_maps(container.get("volumeMounts")), *_maps(container.get("volumeDevices")))
        yield from (f"no volume {name}" for each in used if (name := as_text(each.get("name"))) not in volumes)
        used = (*_maps(lookup(container, ("resources", "claims"))),)
        yield from (f"no claim {name}" for each in used if (name := as_text(each.get("name"))) not in claims)
    shares_host = any(pod.get(field) for field in ("hostNetwork", "hostPID", "hostIPC"))
    yield from _broken(
        {
            "no containers": not pod["containers"],
            "hostNetwork with another host port": pod.get("hostNetwork")
            and any(port.get("hostPort") not in (None, 0, port.get("containerPort")) for port in ports),
            "hostPID with shareProcessNamespace": pod.get("hostPID") and pod.get("shareProcessNamespace"),
            "the host's namespaces without its users": shares_host and pod.get("hostUsers") is False,
            "no name servers": pod.get("dnsPolicy") == "None" and not lookup(pod, ("dnsConfig", "nameservers")),
        }
    )


def _container(container: Map) -> Iterator[str]:
    ports, mounts = _maps(container.get("ports")), _maps(container.get("volumeMounts"))
    port_names = [port.get("name") for port in ports]
    yield from _repeated("port name", port_names)
    yield from _repeated("port", _numbers(ports, "containerPort"))
    devices = [device.get("devicePath") for device in _maps(container.get("volumeDevices"))]
    yield from _repeated("path", [*devices, *(mount.get("mountPath") for mount in mounts)])
    for probe in PROBES:
        for handler in ("httpGet", "tcpSocket"):
            if isinstance(port := lookup(container, (probe, handler, "port")), str) and port not in port_names:
                yield f"no port {port}"
    both_ways = any(mount.get("mountPropagation") == "Bidirectional" for mount in mounts)
    if both_ways and not lookup(container, ("securityContext", "privileged")):
        yield "Bidirectional without privileged"


def _init_container(container: Map) -> Iterator[str]:
    yield from _container(container)
    if container.get("restartPolicy") != "Always":
        yield from (f"{field} is for sidecars" for field in (*PROBES, "lifecycle") if container.get(field))


def _handler(handler: Map) -> Iterator[str]:
    return _broken({"needs one handler": len(HANDLERS.made(handler)) != 1})


def _resources(resources: Map) -> Iterator[str]:
    limits = _map(resources.get("limits"))
    for name, request in _map(resources.get("requests")).items():
        exact = "/" in name or name.startswith("hugepages-")  # these cannot be overcommitted
        if _exceeds(request, limits.get(name)) or (exact and (name not in limits or _exceeds(limits[name], request))):
            yield f"the request of {name} misfits its limit"


def _security(context: Map) -> Iterator[str]:
    powerful = context.get("privileged") or "CAP_SYS_ADMIN" in _list(lookup(context, ("capabilities", "add")))
    return _broken(
        {
            "privileged without escalation": powerful and context.get("allowPrivilegeEscalation") is False,
            "root and not root": context.get("runAsNonRoot") and context.get("runAsUser") == 0,
        }
    )


def _toleration(toleration: Map) -> Iterator[str]:
    exists = toleration.get("operator") == "Exists"
    return _broken(
        {
            "Exists with a value": exists and toleration.get("value"),
            "no key": not exists and not toleration.get("key"),
            "seconds without NoExecute": "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute",
        }
    )


def _expression(expression: Map) -> Iterator[str]:
    bare = expression.get("operator") in ("Exists", "DoesNotExist")
    return _broken({f"values misfit the operator of {expression.get('key')}": bare == bool(expression.get("values"))})


def _spread(spread: Map) -> Iterator[str]:
    return _broken({"minDomains": "minDomains" in spread and spread.get("whenUnsatisfiable") != "DoNotSchedule"})


def _rolling_update(update: Map) -> Iterator[str]:
    return _broken({"no room to roll": all(update.get(key) in (0, "0%") for key in ("maxSurge", "maxUnavailable"))})


def _spec(spec: Map) -> Iterator[str]:
    """Workloads, jobs and autoscalers, whatever their kind."""
    selector, labels = _map(spec.get("selector")), _map(lookup(spec, ("template", "metadata", "labels")))
    if "template" in spec:
        plain = {key: value for key, value in selector.items() if isinstance(value, str)}
        wanted = _map(selector.get("matchLabels")) | plain
        yield from (f"the pods lack the label {key}" for key, value in wanted.items() if labels.get(key) != value)
        for expression in _maps(selector.get("matchExpressions")):
            key, operator = as_text(expression.get("key")), expression.get("operator")
            has = key in labels and ("values" not in expression or labels[key] in _list(expression["values"]))
            if has != (operator in ("In", "Exists")):
                yield f"the pods misfit the selector's {key}"
    indexed = spec.get("completionMode") == "Indexed"
    restarts = lookup(spec, ("template", "spec", "restartPolicy")) != "Never"
    yield from _broken(
        {
            "an empty selector": "matchLabels" in selector and not any(selector.values()),
            "minReplicas above maxReplicas": _exceeds(spec.get("minReplicas"), spec.get("maxReplicas")),
            "ready after the deadline": "minReadySeconds" in spec
            and not _exceeds(spec.get("progressDeadlineSeconds", 600), spec["minReadySeconds"]),
            "Indexed without completions": indexed and "parallelism" in spec and "completions" not in spec,
            "settings for indexes": not indexed and {"backoffLimitPerIndex", "successPolicy"} & spec.keys(),
            "a failure policy with restarts": "podFailurePolicy" in spec and restarts,
        }
    )


def _service(service: Map) -> Iterator[str]:
    spec = _map(service.get("spec"))
    kind, ports, headless = spec.get("type") or "ClusterIP", _maps(spec.get("ports")), spec.get("clusterIP") == "None"
    on_nodes, external = kind in ("NodePort", "LoadBalancer"), kind == "ExternalName"
    yield from _repeated("port name", (port.get("name") for port in ports))
    yield from _repeated("port", _numbers(ports, "port"))
    yield from _repeated("node port", _numbers(ports, "nodePort"))
    yield from (
        f"{field} needs a load balancer" for field in _BALANCER_FIELDS if field in spec and kind != "LoadBalancer"
    )
    yield from _broken(
        {
            "a port without a name": len(ports) > 1 and not all(port.get("name") for port in ports),
            "no ports": not (ports or headless or external),
            "nodePort misfits the type": not on_nodes and any(port.get("nodePort") for port in ports),
            "headless misfits the type": headless and on_nodes,
            "externalName misfits the type": external != bool(spec.get("externalName")),
            "an address for an external name": external
            and any(spec.get(field) for field in ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")),
            "clusterIPs misfit clusterIP": _list(spec.get("clusterIPs"))[:1] not in ([], [spec.get("clusterIP")]),
            "no external traffic": spec.get("externalTrafficPolicy") and not (on_nodes or spec.get("externalIPs")),
            "no health check": spec.get("healthCheckNodePort")
            and (kind, spec.get("externalTrafficPolicy")) != ("LoadBalancer", "Local"),
        }
    )


def _daemon_set(daemon_set: Map) -> Iterator[str]:
    update = _map(lookup(daemon_set, ("spec", "updateStrategy", "rollingUpdate")))
    surges, stops = (value not in (0, "0%") for value in (update.get("maxSurge", 0), update.get("maxUnavailable", 1)))
    return _broken({"one of maxSurge and maxUnavailable": surges == stops})


def _ingress(ingress: Map) -> Iterator[str]:
    spec = _map(ingress.get("spec"))
    annotated = lookup(ingress, ("metadata", "annotations", "kubernetes.io/ingress.class"))
    return _broken(
        {
            "two classes": annotated and spec.get("ingressClassName") not in (None, annotated),
            "no backend": not (spec.get("rules") or spec.get("defaultBackend")),
        }
    )


def _config_map(config_map: Map) -> Iterator[str]:
    return _repeated("key", [*_map(config_map.get("data")), *_map(config_map.get("binaryData"))])


def _secret(secret: Map) -> Iterator[str]:
    keys = _map(secret.get("data")) | _map(secret.get("stringData"))
    return (f"needs {key}" for key in _SECRET_KEYS.get(str(secret.get("type")), ()) if key not in keys)


def _definition(definition: Map) -> Iterator[str]:
    versions = _maps(lookup(definition, ("spec", "versions")))
    return _broken({"one version is stored": sum(bool(version.get("storage")) for version in versions) != 1})


def _binding(binding: Map) -> Iterator[str]:
    return _broken({"a Role in a cluster's binding": lookup(binding, ("roleRef", "kind")) == "Role"})


_BY_NAME: dict[str, Rule] = {
    "spec": _spec,
    "containers": _container,
    "initContainers": _init_container,
    **dict.fromkeys((*PROBES, *HOOKS), _handler),
    "resources": _resources,
    "securityContext": _security,
    "tolerations": _toleration,
    "matchExpressions": _expression,
    "topologySpreadConstraints": _spread,
    "rollingUpdate": _rolling_update,
}
_KINDS: dict[str, Rule] = {
    "Service": _service,
    "DaemonSet": _daemon_set,
    "Ingress": _ingress,
    "ConfigMap": _config_map,
    "Secret": _secret,
    "CustomResourceDefinition": _definition,
    "ClusterRoleBinding": _binding,
}
