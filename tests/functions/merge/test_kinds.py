"""Each kind of value that a merge could misplace: namesakes, renames, ports, keyless lists, texts, images."""

import pytest

from functions.errors import EngineError
from functions.merge.conflicts import is_moot, local_value, subject, take_upstream
from functions.merge.three_way import merge
from functions.toolchains.table import parse_config
from tests.functions.helpers import HEAD, K8S
from tests.functions.merge.test_three_way import changed, merged

HCL, YAML, PROPERTIES = "OpenTofu/HCL", "AppConfig/YAML", "AppConfig/Properties"
PROVIDERS = 'provider "g" {\n  zone = "z1"\n}\n\nprovider "g" {\n  alias = "b"\n  zone = "z2"\n}\n'
LOCALS = "locals {\n  a = 1\n}\n\nlocals {\n  b = 2\n}\n"
DISK = '  disk {\n    device = "%s"\n    size = %d\n  }\n'
DISKS = 'resource "t" "n" {\n' + DISK % ("sda", 1) + DISK % ("sdb", 2) + "}\n"
STAGES = "env: prod\npassword: changeme\nsize: 1\n---\nenv: test\npassword: other\nsize: 2\n"
SPRING = "a=1\n#---\nspring.config.activate.on-profile=prod\npassword=x\nsize=2\n"
VARIABLE = 'variable "replicas" {\n  type = number\n  default = 1\n}\n'
TEXT = HEAD + "data:\n  f: |\n    [a]\n    x=1\n    y=2\n    [b]\n    z=3\n    w=4\n"
ARGS = HEAD + "args:\n- --a=1\n- --b=2\n- --port\n- '80'\n"
ROLE = HEAD + "rules:\n- resources: [pods]\n  verbs: [get]\n- resources: [jobs]\n  verbs: [watch]\n"
POLICY = HEAD + "ingress:\n- from:\n  - ipBlock: {cidr: 10.0.0.0/8}\n  ports:\n  - port: 80\n"
TOLERATIONS = HEAD + "tolerations:\n- key: gpu\n  operator: Exists\n  effect: NoSchedule\n"
MOUNTS = HEAD + "volumeMounts:\n- name: data\n  mountPath: /data\n  readOnly: false\n"
PORTS = HEAD + "ports:\n- name: http\n  port: 80\n  targetPort: 1\n"
IMAGE = HEAD + "image: quay.io/shop/web:1\n"
DIGEST = "@sha256:" + "a" * 64


def scoped(namespace, name="a", body="data:\n  k: v\n", kind="ConfigMap"):
    return f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: {namespace}\n{body}"


TWO_SPACES = (
    scoped("dev", body="data:\n  url: dev.example\n") + "---\n" + scoped("qa", body="data:\n  url: qa.example\n")
)

# The toolchain, the base, upstream's edits and the local ones.
CLEAN = {
    "a provider above its namesakes": (
        HCL,
        PROVIDERS,
        [("provider", 'provider "g" {\n  alias = "n"\n  zone = "z3"\n}\n\nprovider')],
        [("z1", "mine")],
    ),
    "each of two locals": (HCL, LOCALS, [("locals", "locals {\n  c = 3\n}\n\nlocals"), ("2", "7")], [("1", "5")]),
    "locals that are split": (
        HCL,
        "locals {\n  a = 1\n  b = 2\n}\n",
        [("  b", "}\n\nlocals {\n  b")],
        [("1", "5")],
    ),
    "repeated blocks": (
        HCL,
        DISKS,
        [("  disk", '  disk {\n    device = "sdc"\n    size = 1\n  }\n  disk'), ("size = 2", "size = 3")],
        [('"sda"\n    size = 1', '"sda"\n    size = 9')],
    ),
    "documents": (
        YAML,
        STAGES,
        [("env: prod", "env: qa\npassword: changeme\n---\nenv: prod")],
        [("e\nsize: 1", "X\nsize: 1")],
    ),
    "documents without names": (
        YAML,
        "db: one.example\nn: 1\n---\ndb: two.example\nn: 2\n",
        [("db: one", "db: new.example\nn: 1\n---\ndb: one"), ("n: 2", "n: 3")],
        [("one.example\nn: 1", "one.example\nn: 8")],
    ),
    "profiles": (
        PROPERTIES,
        SPRING,
        [("#---\n", "#---\nspring.config.activate.on-profile=test\npassword=x\n#---\n")],
        [("prod\npassword=x", "prod\npassword=mine")],
    ),
    "one name in two namespaces, both moved": (
        K8S,
        TWO_SPACES,
        [("qa.example\n", "qa.example\n  n: v\n")],
        [("e: dev", "e: p1"), ("e: qa", "e: p2")],
    ),
    "a rename with a suffix": (HCL, VARIABLE, [("replicas", "replicas_min")], [("= 1", "= 4")]),
    "a rename with distinctive values": (
        K8S,
        scoped("dev", body="data:\n  url: https://db.example/shop\n  n: '1'\n"),
        [("name: a", "name: other")],
        [("'1'", "'2'")],
    ),
    "a mount moves": (K8S, MOUNTS, [("/data", "/var/data")], [("false", "true")]),
    "a port is renamed": (K8S, PORTS, [("http", "web")], [("t: 1", "t: 2")]),
    "a port is renamed and renumbered": (K8S, PORTS + "  a: b\n", [("http", "web")], [("t: 80", "t: 81")]),
    "neighbouring flags": (K8S, ARGS, [("a=1", "a=5"), ("- --port", "- --c\n- --port")], [("b=2", "b=6")]),
    "both add a flag": (K8S, ARGS, [("'80'\n", "'80'\n- --up\n")], [("'80'\n", "'80'\n- --mine\n")]),
    "both add a toleration": (K8S, TOLERATIONS, [("- key", "- key: up\n- key")], [("ule\n", "ule\n- key: mine\n")]),
    "two fields of an item": (K8S, TOLERATIONS, [("Exists", "Equal")], [("NoSchedule", "NoExecute")]),
    "neighbouring lines": (K8S, TEXT, [("x=1", "x=8\n    n=0")], [("y=2", "y=9")]),
    "a digest for a mirror": (K8S, IMAGE, [(":1", ":2" + DIGEST)], [("quay.io", "localhost:5000/m")]),
    "a registry for a pinned tag": (K8S, IMAGE, [("quay.io", "ghcr.io")], [(":1", ":1.1")]),
}


@pytest.mark.parametrize(("toolchain", "base", "upstream", "local"), CLEAN.values(), ids=CLEAN)
def test_both_sides_arrive(toolchain, base, upstream, local):
    result = merged(base, changed(base, *upstream), changed(base, *local), toolchain=toolchain)
    assert (result.config.text, result.conflicts) == (changed(base, *local, *upstream), [])


# As above, then what arrives of upstream's edits, and what remains of the local ones once upstream is taken.
CLASHING = {
    "the second provider": (HCL, PROVIDERS, [("z2", "up")], [("z2", "mine"), ("z1", "z0")], [], [("z1", "z0")]),
    "the second locals": (HCL, LOCALS, [("2", "7")], [("2", "8")], [], []),
    "the second document": (YAML, STAGES, [("other", "up")], [("other", "mine")], [], []),
    "the second namespace": (K8S, TWO_SPACES, [("qa.ex", "up.ex")], [("qa.ex", "my.ex")], [], []),
    "a profile": (PROPERTIES, SPRING, [("size=2", "size=3")], [("size=2", "size=4")], [], []),
    "one of repeated blocks": (HCL, DISKS, [("= 1", "= 5"), ("= 2", "= 6")], [("= 2", "= 7")], [("= 1", "= 5")], []),
    "one line": (
        K8S,
        TEXT,
        [("x=1", "x=8"), ("w=4", "w=0")],
        [("x=1", "x=9"), ("z=3", "z=0")],
        [("w=4", "w=0")],
        [("z=3", "z=0")],
    ),
    "a line beside a local edit": (
        K8S,
        HEAD + "conf: |\n  server {\n    listen 80;\n    root /a;\n    ttl 1;\n  }\n",
        [("80", "81"), ("/a", "/up")],
        [("/a", "/mine"), ("ttl 1", "ttl 2")],
        [("80", "81")],
        [("ttl 1", "ttl 2")],
    ),
    "a line in a removed section": (
        K8S,
        TEXT,
        [("    [b]\n    z=3\n    w=4\n", "")],
        [("w=4\n", "w=4\n    v=5\n")],
        [],
        [],
    ),
    "one setting in two places": (K8S, TEXT, [("x=1", "n=1\n    x=1")], [("y=2", "y=2\n    n=2")], [], []),
    "one flag in two places": (K8S, ARGS, [("- --a", "- --n=1\n- --a")], [("'80'\n", "'80'\n- --n=2\n")], [], []),
    "the value of a removed flag": (K8S, ARGS, [("- --port\n- '80'\n", "")], [("80", "81")], [], []),
    "a role's rule": (K8S, ROLE, [("[get]", "[get, delete]")], [("[pods]", "[pods, secrets]")], [], []),
    "a network rule": (K8S, POLICY, [("port: 80", "port: 22")], [("10.0.0.0/8", "0.0.0.0/0")], [], []),
    "another toleration": (K8S, TOLERATIONS, [("gpu", "spot")], [("NoSchedule", "NoExecute")], [], []),
    "a port without a name": (K8S, HEAD + "ports:\n- port: 80\n- port: 90\n", [("80", "81")], [("80", "82")], [], []),
    "a mount in two places": (K8S, MOUNTS, [("/data", "/up")], [("/data", "/mine")], [], []),
    "a mirror with its own tag": (
        K8S,
        IMAGE,
        [(":1", ":2")],
        [("quay.io", "m.io"), (":1", ":3")],
        [],
        [("quay.io", "m.io")],
    ),
    "another image": (K8S, IMAGE, [(":1", ":2")], [("web", "fork")], [], []),
    "a chart's digest": (YAML, "repository: r\ntag: a\n", [("tag: a", "tag: b")], [("a\n", "a\ndigest: d\n")], [], []),
    "a probe's handler": (
        K8S,
        HEAD + "livenessProbe:\n  periodSeconds: 1\n  httpGet: {port: 80}\n",
        [("httpGet", "tcpSocket")],
        [("httpGet", "grpc"), ("s: 1", "s: 9")],
        [],
        [("s: 1", "s: 9")],
    ),
    "count and for_each": (HCL, DISKS, [("{\n", "{\n  count = 2\n")], [("{\n", "{\n  for_each = x\n")], [], []),
}


@pytest.mark.parametrize("case", CLASHING.values(), ids=CLASHING)
def test_a_clash_keeps_the_local_value_and_settles_only_itself(case):
    toolchain, base, upstream, local, arriving, remaining = case
    result = merged(base, changed(base, *upstream), changed(base, *local), toolchain=toolchain)
    [conflict] = result.conflicts
    assert result.config.text == changed(base, *local, *arriving)
    assert (local_value(result.config, conflict), is_moot(result.config, conflict)) == (conflict["Local"], False)
    settled = take_upstream(result.config, conflict)
    assert settled.document.roots == parse_config(toolchain, changed(base, *upstream, *remaining)).document.roots
    assert is_moot(settled, conflict)


def test_a_conflict_follows_its_namesake_through_later_edits():
    theirs, ours = (changed(STAGES, ("size: 1", f"size: {n}"), ("size: 2", f"size: {n}{n}")) for n in (5, 7))
    first, second = merged(STAGES, theirs, ours, toolchain=YAML).conflicts
    assert subject(first) != subject(second)
    later = "env: test\nsize: 0\n---\nenv: new\nsize: 77\n---\nenv: prod\nsize: 7\n"
    assert local_value(parse_config(YAML, later), second) == "0\n"
    assert take_upstream(parse_config(YAML, later), second).text == later.replace("size: 0", "size: 55")
    with pytest.raises(EngineError, match="no longer in the unit"):
        take_upstream(parse_config(YAML, "env: prod\nsize: 7\n"), second)
    del second["Namesake"]  # as an earlier version stored it
    assert take_upstream(parse_config(YAML, ours), second).text == ours.replace("77", "55")


@pytest.mark.parametrize(("toolchain", "base", "edit"), [(YAML, STAGES, "other"), (K8S, TWO_SPACES, "qa.example")])
def test_a_namesake_that_was_deleted_comes_back_beside_the_other(toolchain, base, edit):
    theirs = changed(base, (edit, "up"))
    result = merged(base, theirs, base.partition("---")[0], toolchain=toolchain)
    [conflict] = result.conflicts
    assert local_value(result.config, conflict) is None
    assert take_upstream(result.config, conflict).text == theirs


def test_an_edit_does_not_move_to_a_replacement():
    result = merged(STAGES, STAGES.replace("prod", "qa"), STAGES.replace("changeme", "mine"), toolchain=YAML)
    assert {root["env"]: root["password"] for root in result.config.document.roots} == {
        "qa": "changeme",
        "prod": "mine",
        "test": "other",
    }
    assert [conflict["Reason"] for conflict in result.conflicts] == ["DeletedUpstream"]


@pytest.mark.parametrize(
    ("base", "theirs", "ours"),
    [
        (LOCALS, changed(LOCALS, ("a = 1", "a = 1\n  c = 3")), changed(LOCALS, ("b = 2", "b = 2\n  c = 4"))),
        (LOCALS, LOCALS + "\nlocals {\n  c = 3\n}\n", changed(LOCALS, ("b = 2", "b = 2\n  c = 4"))),
        (VARIABLE, VARIABLE + VARIABLE.replace("replicas", "my_replicas"), VARIABLE.replace("replicas", "my_replicas")),
        (VARIABLE, VARIABLE.replace("replicas", "my_replicas"), VARIABLE + VARIABLE.replace("replicas", "my_replicas")),
    ],
)
def test_nothing_is_defined_twice(base, theirs, ours):
    result = merged(base, theirs, ours, toolchain=HCL)
    assert (result.config.text, len(result.conflicts)) == (ours, 1)


def test_a_block_arrives_as_upstream_spelled_it():
    other = 'variable "port" {\n  type    = number # why\n  default = 1\n}\n'
    result = merged(VARIABLE, other, VARIABLE.replace("1", "2"), toolchain=HCL)
    assert result.config.text == other + "\n" + VARIABLE.replace("1", "2")
    assert [conflict["Reason"] for conflict in result.conflicts] == ["DeletedUpstream"]


def test_taking_a_line_keeps_edits_made_since():
    [conflict] = merged(TEXT, TEXT.replace("x=1", "x=8"), TEXT.replace("x=1", "x=9")).conflicts
    later = parse_config(K8S, changed(TEXT, ("x=1", "x=7"), ("w=4", "w=0")))
    assert take_upstream(later, conflict).text == changed(TEXT, ("x=1", "x=8"), ("w=4", "w=0"))


@pytest.mark.parametrize(("base", "same", "other"), [(TEXT, "x=1", "z=3"), (ARGS, "a=1", "b=2")])
def test_a_line_or_an_item_that_both_wrote_stays_an_override(base, same, other):
    agreed = base.replace(same, same + "0")
    pins = merged(base, agreed, agreed).pins
    result = merged(agreed, changed(agreed, (same, same + "5"), (other, other + "5")), agreed, pins)
    assert result.config.text == agreed.replace(other, other + "5")
    assert [conflict["Reason"] for conflict in result.conflicts] == ["Overridden"]


@pytest.mark.parametrize(
    ("base", "path", "edits", "arriving"),
    [
        (ARGS, "args", [("a=1", "a=2")], []),
        (IMAGE, "image", [(":1", ":2")], []),
        (PORTS, "ports.?port=80.targetPort", [("t: 80", "t: 81"), ("t: 1", "t: 2")], [("t: 80", "t: 81")]),
    ],
)
def test_pins_of_an_earlier_version_still_hold(base, path, edits, arriving):
    [resource] = parse_config(K8S, base).resources
    result = merged(base, changed(base, *edits), base, [[resource.type, resource.name, path]])
    assert (result.config.text, result.pins) == (changed(base, *arriving), [])
    assert [conflict["Reason"] for conflict in result.conflicts] == ["Overridden"]


def test_a_pin_holds_one_namesake_only():
    agreed = STAGES.replace("size: 1", "size: 5")
    pins = merged(STAGES, agreed, agreed, toolchain=YAML).pins
    result = merged(agreed, agreed.replace("size: 2", "size: 3"), agreed, pins, YAML)
    assert (result.config.text, result.conflicts) == (agreed.replace("size: 2", "size: 3"), [])


def binding(namespace, *accounts):
    subjects = "".join(f"- kind: ServiceAccount\n  name: {name}\n  namespace: {space}\n" for name, space in accounts)
    text = scoped(namespace, "b", f"subjects:\n{subjects}", "RoleBinding")
    return "---\n" + text.replace("v1", "rbac.authorization.k8s.io/v1")


@pytest.mark.parametrize("before", ["", binding("dev", ("x", "kube-system"))], ids=["a binding", "a subject"])
def test_what_upstream_adds_follows_a_moved_namespace(before):
    base = scoped("dev") + before
    theirs = scoped("dev") + binding("dev", ("x", "kube-system"), ("y", "dev")) + "---\n" + scoped("other", "c")
    result = merged(base, theirs, base.replace("dev", "prod"))
    assert (result.config.text, result.conflicts) == (theirs.replace("dev", "prod"), [])


def test_a_namespace_that_went_two_ways_is_a_conflict():
    def text(*spaces):
        return "---\n".join(scoped(space, name) for space, name in zip(spaces, "abc", strict=False))

    result = merged(text("dev", "dev"), text("dev", "dev", "dev"), text("p1", "p2"))
    assert (result.config.text, len(result.conflicts)) == (text("p1", "p2"), 1)
    assert merged(text("dev", "dev"), text("dev", "dev", "dev"), text("p1", "dev")).config.text == text(
        "p1", "dev", "dev"
    )


def test_values_that_links_manage_are_no_conflicts():
    base = scoped("dev") + "---\n" + scoped("dev", "b")
    sides = (base, scoped("qa", body="data:\n  k: w\n"), base.replace("dev", "prod"))
    managed = [("v1/ConfigMap", name, "metadata.namespace") for name in "ab"]
    result = merge(*(parse_config(K8S, text) for text in sides), managed=managed)
    assert (result.config.text, result.conflicts) == (scoped("prod", body="data:\n  k: w\n"), [])


def test_a_link_that_manages_the_repository_lets_a_new_tag_through():
    pod = scoped("dev", body="spec:\n  containers:\n  - name: web\n    image: %s\n", kind="Pod")
    sides = (parse_config(K8S, pod % image) for image in ("old:1", "new:2", "linked:1"))
    result = merge(*sides, managed=[("v1/Pod", "", "spec.containers.?name=web.image#uri")])
    assert (result.config.text, result.conflicts) == (pod % "linked:2", [])


@pytest.mark.parametrize(
    ("created", "later", "left"),
    [
        ("annotations:\n  a: b\n", "  c: d\n", "annotations:\n  c: d\n"),
        ("template:\n  labels:\n    a: b\n", "    c: d\n", "template:\n  labels:\n    c: d\n"),
        ("env:\n- name: A\n", "- name: B\n", "env:\n- name: B\n"),
        ("args:\n- --a\n", "- --b\n", "args:\n- --b\n"),
    ],
)
def test_a_revert_goes_key_by_key_in_what_the_run_created(created, later, left):
    result = merge(*(parse_config(K8S, HEAD + text) for text in (created, "", created + later)), reverting=True)
    assert (result.config.text, result.conflicts) == (HEAD + left, [])
