"""Three-way merges, by example."""

import pytest

from functions.merge.conflicts import is_moot, take_upstream
from functions.merge.three_way import merge
from functions.toolchains.table import parse_config
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S

WEB = "spec.template.spec.containers.?name=web"
MODE = "        - name: MODE\n          value: fast\n"
SERVICE = HEAD.replace("ConfigMap", "Service")


def merged(base, theirs, ours, pins=(), toolchain=K8S):
    return merge(*(parse_config(toolchain, text) for text in (base, theirs, ours)), pins)


def changed(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def variable(name):
    return f"        - name: {name}\n          value: x\n"


def reformatted(text):
    """Four spaces, CRLF and other quotes, so that no line of the base is left to merge by."""
    lines = [" " * (len(line) - len(line.lstrip())) + line for line in text.splitlines()]
    return "".join(line.replace("- ", "-   ").replace("dev", "'dev'") + "\r\n" for line in lines)


CLEAN = {
    "different values": ([("replicas: 2", "replicas: 3")], [("fast", "slow")]),
    "a local element before the changed one": ([("fast", "slow")], [(MODE, variable("MINE") + MODE)]),
    "an element arrives among its neighbours": (
        [(MODE, variable("FIRST") + MODE)],
        [("fast\n", f"fast\n{variable('Z')}")],
    ),
    "renamed upstream": ([("name: shop", "name: store")], [("replicas: 2", "replicas: 5")]),
    "renamed here": ([("replicas: 2", "replicas: 5")], [("name: shop", "name: store")]),
    "a comment on a value that is overridden": ([("enough for weekdays", "see the runbook")], [("s: 2", "s: 5")]),
    "a comment above": ([("  replicas", "  # Sized by load tests.\n  replicas")], [("s: 2", "s: 5")]),
    "a new key with comments": (
        [("        env:", "        # Why.\n        tty: true # so\n        env:")],
        [("s: 2", "s: 5")],
    ),
    "a comment at the top": ([("apiVersion", "# Header\n\napiVersion")], [("s: 2", "s: 5")]),
    "a resource arrives": ([("5000/proxy\n", f"5000/proxy\n---\n# New\n{HEAD}")], [("s: 2", "s: 5")]),
    "a key goes": ([("        ports:\n        - containerPort: 80\n", "")], [("fast", "slow")]),
}


@pytest.mark.parametrize(("upstream", "local"), CLEAN.values(), ids=CLEAN)
def test_changes_from_both_sides_end_up_in_the_text(upstream, local):
    result = merged(DEPLOYMENT, changed(DEPLOYMENT, *upstream), changed(DEPLOYMENT, *local))
    assert (result.config.text, result.conflicts) == (changed(DEPLOYMENT, *local, *upstream), [])


@pytest.mark.parametrize(("upstream", "local"), CLEAN.values(), ids=CLEAN)
def test_local_formatting_stays_and_upstreams_comments_still_arrive(upstream, local):
    ours, expected = reformatted(changed(DEPLOYMENT, *local)), changed(DEPLOYMENT, *local, *upstream)
    result = merged(DEPLOYMENT, changed(DEPLOYMENT, *upstream), ours).config
    assert result.document.roots == parse_config(K8S, expected).document.roots
    assert all(line[line.index("#") :] in result.text for line in expected.splitlines() if "#" in line)
    assert "    namespace: 'dev'\r\n" in result.text
    assert result.text.count("\n") == result.text.count("\r\n")


CLASHES = {
    "BothChanged": ([("s: 2", "s: 3")], [("s: 2", "s: 5")], "spec.replicas"),
    "DeletedLocally": ([("fast", "slow")], [(MODE, variable("B"))], f"{WEB}.env.?name=MODE"),
    "DeletedUpstream": ([(MODE, variable("B"))], [("fast", "slow")], f"{WEB}.env.?name=MODE"),
}


@pytest.mark.parametrize(("reason", "case"), CLASHES.items(), ids=CLASHES)
def test_a_clash_is_held_back_and_can_be_settled(reason, case):
    upstream, local, path = case
    theirs = changed(DEPLOYMENT, *upstream, ("name: shop", "name: store"))
    result = merged(DEPLOYMENT, theirs, changed(DEPLOYMENT, *local))
    [conflict] = result.conflicts
    assert (conflict["Reason"], conflict["Path"], conflict["Resource"]["ResourceName"]) == (reason, path, "dev/store")
    assert local[0][1] in result.config.text
    assert not is_moot(result.config, conflict)
    settled = take_upstream(result.config, conflict)
    assert upstream[0][1] in settled.text
    assert is_moot(settled, conflict)


def test_resources_deleted_on_one_side_and_edited_on_the_other():
    base, edited = f"{HEAD}---\n{SERVICE}", f"{HEAD}---\n{SERVICE}a: 1\n"
    for theirs, ours in ((HEAD, edited), (edited, HEAD)):
        result = merged(base, theirs, ours)
        [conflict] = result.conflicts
        assert (result.config.text, conflict["Path"]) == (ours, "")
        assert take_upstream(result.config, conflict).text == theirs


def test_an_item_without_a_key_that_both_changed_stays():
    result = merged(HEAD + "args: [y, a]\n", HEAD + "args: [x, a]\n", HEAD + "args: [z, a]\n")
    assert (result.config.text, [c["Path"] for c in result.conflicts]) == (HEAD + "args: [z, a]\n", ["args"])


def listing(names):
    return HEAD + "env:\n" + "".join(f"- name: {name} # about {name}\n" for name in names)


def test_order():
    assert merged(listing("abc"), listing("cab"), listing("abcz")).config.text == listing("cabz")
    result = merged(listing("abc"), listing("cab"), listing("bacz"))
    [conflict] = result.conflicts
    assert result.config.text == listing("bacz")
    assert take_upstream(result.config, conflict).text == listing("cabz")


def test_an_override_outlives_upstream_agreeing_with_it():
    one, five, six = (f"{HEAD}a: {number}\n" for number in (1, 5, 6))
    agreed = merged(one, five, five)
    later = merged(five, six, five, agreed.pins)
    assert (agreed.conflicts, later.config.text) == ([], five)
    assert [conflict["Reason"] for conflict in later.conflicts] == ["Overridden"]


@pytest.mark.parametrize(
    ("toolchain", "base"),
    [
        ("AppConfig/Properties", "a=1\nb=2\n"),
        ("AppConfig/Env", "A=1\nB=2\n"),
        ("AppConfig/INI", "[s]\na=1\nb=2\n"),
        ("AppConfig/TOML", "[s]\na = 1\nb = 2\n"),
        ("AppConfig/JSON", '{"a": 1, "b": 2}'),
        ("OpenTofu/HCL", 'resource "t" "n" {\n  disk {\n    a = 1\n    b = 2\n  }\n}\n'),
    ],
)
def test_other_formats(toolchain, base):
    result = merged(base, base.replace("1", "8"), base.replace("2", "9"), toolchain=toolchain)
    assert (result.config.text, result.conflicts) == (base.replace("1", "8").replace("2", "9"), [])


def test_a_block_comment_arrives_on_an_overridden_value():
    result = merged("a = 1\n", "a = 1 /* why */\n", "a = 2\n", toolchain="OpenTofu/HCL")
    assert result.config.text == "a = 2 # why\n"
