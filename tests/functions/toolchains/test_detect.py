"""Which toolchain a file gets, and which files are refused as templates."""

import pytest

from functions.errors import EngineError
from functions.toolchains.detect import detect

K8S, YAML = "Kubernetes/YAML", "AppConfig/YAML"
CUSTOM = "apiVersion: example.com/v1\nkind: App\nmetadata:\n  name: a\n"
POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"


@pytest.mark.parametrize(
    ("path", "text", "toolchain"),
    [
        ("play.yml", 'a: "{{ .Values.a }}"\nb: |\n  {{ include "x" . }}\nc: >\n  {{ .Release.Name }}\n', YAML),
        ("templates/alerts.yml", "a: '{{ template \"title\" . }}'\n", YAML),
        ("a.yml", 'a: Alert {{ template "title" . }}\nb: ${{ github.sha }}\n', YAML),
        ("a.yaml", CUSTOM + 'spec:\n  values:\n    image: "{{ .Values.a }}"\n', K8S),
        ("a.yaml", POD.replace("name: a", 'name: "{{ app }}"'), K8S),
        ("a.yaml", POD + "  annotations:\n    a: '{{ .Release.Name }}'\n", K8S),
        ("a.yaml", "apiVersion: tool.example.com/v1\nkind: Settings\nmetadata: {}\nspec: {}\n", YAML),
        ("a.yaml", "apiVersion: skaffold/v4\nkind: Config\nmetadata: {labels: {}}\n", YAML),
        ("a.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {}\n", YAML),
        ("a.json", '{"apiVersion": "a.io/v1", "kind": "B", "spec": {}}', "AppConfig/JSON"),
        ("a.jsonc", '{/* why */ "a": [1,],\n}', "AppConfig/JSON"),
        ("config.yml.dist.local", "a: 1", YAML),
        *(
            (name, "[a]\nb=1", "AppConfig/INI")
            for name in ("php.ini-production", "php.ini-development", "a.cnf.sample")
        ),
        *((name, "A=1", "AppConfig/Env") for name in ("env.example", ".env-sample", ".env_dist", ".env.ci.local")),
    ],
)
def test_a_file_gets_its_toolchain(path, text, toolchain):
    assert detect(path, text).toolchain.name == toolchain


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("a.yaml", "a: {{ .Values.a }}\n", "Helm"),
        ("a.yaml", '\ufeffa: "{{ .Values.a }}"\nb: x-{{ default "y" .Values.b }}\n', "line 2, column 4: .* Helm"),
        ("a.yaml", '{{- if .Values.a }}\na: "b"\n{{- end }}\n', "Helm"),
        ("chart/templates/a.yaml", CUSTOM + 'spec: "{{ .Values.a }}"\n', "Helm"),
        ("a.yaml", POD + 'spec:\n  containers:\n  - image: "{{ .Values.image }}"\n', "Helm"),
        ("a.yaml", CUSTOM.replace("name: a", 'name: "{{ .Release.Name }}"'), "Helm"),
        ("a.yaml", CUSTOM.replace("name: a", "name: a-{{ app }}"), "Helm"),
        ("a.yaml", "apiVersion: networking.k8s.io/v1\nkind: Ingress\nspec: {}\n", "metadata.name"),
        ("a.yaml", POD + "---\napiVersion: a.io/v1\nkind: B\nspec: {}\n", "metadata.name"),
        ("env.py", "A=1", "known format"),
    ],
)
def test_a_refusal_names_its_cause(path, text, reason):
    with pytest.raises(EngineError, match=reason):
        detect(path, text)
