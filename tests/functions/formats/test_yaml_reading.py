"""What YAML text means, and how bad text is refused."""

import pytest

from functions.errors import ParseError
from functions.limits import LIMITS
from functions.toolchains.table import parse_config
from functions.values import canonical
from tests.functions.helpers import DEPLOYMENT, HEAD, K8S, call, succeed


@pytest.mark.parametrize(
    ("source", "value"),
    [
        *[("on", True), ("N", False), ("~", None), ("0755", 493), ("0o755", 493), ("089", 89.0), ("1e3", 1000.0)],
        *[("1_000", 1000), ("1:30", "1:30"), ("=", "="), ("2024-03-01", "2024-03-01"), ("'5'", "5"), ("!!str 5", "5")],
        *[(".inf", ".inf"), ("9" * 5000, "9" * 5000), ("{image: nginx:1.2}", {"image": "nginx:1.2"})],
    ],
    ids=lambda value: str(value)[:20],
)
def test_scalars_read_as_kubernetes_reads_them(source, value):
    assert canonical(parse_config(K8S, f"{HEAD}a: {source}\n").resources[0].data["a"]) == canonical(value)


def alias_bomb(leaf):
    return f"a0: &a0 {leaf}\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 30))


REFUSED = {
    "bad indentation": ("a:\n  b: 1\n c: 2\n", 7, 2, "did not find expected key"),
    "tab": ("a:\n\tb: 1\n", 6, 1, "tab"),
    "no-break space": ("a:\xa01\nb: 2\n", 5, 3, "no-break space"),
    "code fence": ("```yaml\n", 5, 1, "Markdown"),
    "open quote": ("a: 'x\nb: 1\n", 7, 1, "starts on line 5"),
    "control character": ("é: \x07\n", 5, 4, "U+0007"),
    "NUL": ("a: \0\n", 5, 4, "NUL"),
    "surrogate as an escape": ('a: "\\ud800"\n', 5, 7, "escape"),
    "surrogate in a tag": ("a: !%ED%A0%80 b\n", 5, 5, "not valid UTF-8"),
    "surrogate": ("a: \ud800\n", 5, 4, "surrogate"),
    "undefined alias": ("a: *nowhere\n", 5, 4, "*nowhere is not defined"),
    "recursive alias": ("a: &x [*x]\n", 5, 8, "contains it"),
    "bad merge": ("a:\n  <<: 5\n", 6, 3, "merge key"),
    "template value": ("a: {{ .Values.a }}\n", 5, 4, "Helm or Go template"),
    "template block": ("{{- if .Values.a }}\na: 1\n{{- end }}\n", 5, 1, "Helm or Go template"),
    "template include": ('a:\n  {{- include "x" . | nindent 2 }}\n', 6, 3, "Helm or Go template"),
    "template image": ('image: "web:{{ .Values.tag }}"\n', 5, 1, "Helm or Go template"),
    "template name": ("  namespace: ns-{{ .Release.Name }}\n", 5, 1, "Helm or Go template"),
    "no kind": ("---\napiVersion: v1\n", 6, 1, "needs kind"),
    "plain text": ("---\nhello\n", 6, 1, "must be a map"),
    "deep flow": ("a: " + "[" * 500, 5, 203, "HEDGEROW_MAX_DEPTH"),
    "deep block": ("a:\n" + "- " * 100_000, 6, 399, "HEDGEROW_MAX_DEPTH"),
    "deep by aliases": (f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 150}*a{']' * 150}\n", 6, 154, "HEDGEROW_MAX_DEPTH"),
    "alias bomb": (alias_bomb("1"), 12, 10, "HEDGEROW_MAX_NODES"),
    "alias bomb of text": (alias_bomb("x" * 100_000), 8, 10, "HEDGEROW_MAX_UNIT_BYTES"),
}


@pytest.mark.parametrize(("text", "line", "column", "reason"), REFUSED.values(), ids=REFUSED)
def test_bad_text_is_refused_with_its_place(text, line, column, reason):
    with pytest.raises(ParseError) as refusal:
        parse_config(K8S, HEAD + text)
    assert reason in refusal.value.reason
    assert (refusal.value.line, refusal.value.column) == (line, column)


def test_nesting_far_past_the_limit_names_the_same_limit():
    with pytest.raises(ParseError, match="HEDGEROW_MAX_DEPTH"):
        parse_config(K8S, "[" * 500_000)


def test_text_past_the_size_limit_is_refused():
    with pytest.raises(ParseError, match="HEDGEROW_MAX_UNIT_BYTES"):
        parse_config(K8S, "#" * (LIMITS.unit_bytes + 1))


def test_other_programs_templates_are_just_text():
    text = HEAD + "data:\n  summary: Disk of {{ $labels.node }} is full\n"
    assert parse_config(K8S, text).resources[0].data["data"]["summary"].endswith("full")


def test_resources_are_documents_and_list_items():
    item = "{apiVersion: v1, kind: Pod, metadata: {generateName: p-}}"
    text = f"---\n# nothing\n---\n{DEPLOYMENT}---\nkind: List\nitems:\n- {item}\n"
    deployment, pod = parse_config(K8S, text).resources
    assert (deployment.type, deployment.name, deployment.line()) == ("apps/v1/Deployment", "dev/shop", 4)
    assert (pod.name, pod.line()) == ("/p-", 29)
    assert deployment.line("spec.template.spec.containers.?name=proxy.image") == 25
    assert deployment.line("spec.template.missing") == 11


@pytest.mark.parametrize("eol", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_lines_follow_an_edit_to_an_earlier_document(bom, eol):
    text = bom + f"{DEPLOYMENT}---\n# empty\n---\n{HEAD}".replace("\n", eol)
    config = succeed(text, call("set-env-var", "web", "A", "b")).config
    lines = config.text.split(eol)
    deployment, settings = config.resources
    assert deployment.line("apiVersion") == 1
    assert deployment.line("spec.template.spec.containers.1") == lines.index("      - name: proxy") + 1
    assert settings.line("kind") == lines.index("kind: ConfigMap") + 1
