"""Every reader and writer of images sees the same ones, wherever a resource keeps them."""

import json

import pytest

from functions.catalog import FUNCTIONS
from functions.catalog.workload_form import workloads
from functions.engine.attribute_reader import AttributeReader
from functions.engine.executor import Pipeline
from functions.languages.where.clues import AnyCase, clues
from functions.languages.where.content import content_finder
from functions.languages.where.syntax import parse_where
from functions.model.projection import project, read_projection
from functions.toolchains.table import parse_config
from tests.functions.helpers import K8S, call, run, succeed

YAML = "AppConfig/YAML"
DIGEST = "sha256:" + "ab" * 32
IMAGE = "ConfigHub.Attribute.container-image"


def resource(kind, spec):
    api_version, _, kind = kind.rpartition("/")
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: own}}\nspec: {spec}\n"


def release(values):
    return resource("helm.toolkit.fluxcd.io/v2/HelmRelease", f"\n  values: {values}")


def application(helm):
    return resource("argoproj.io/v1alpha1/Application", f"\n  source:\n    helm:\n      {helm}")


def toolchain(text):
    return K8S if text.startswith("apiVersion") else YAML


def found(text, *invocation):
    outcome = succeed(text, call(*invocation or ("get-image", "*")), toolchain=toolchain(text))
    return outcome.outputs["AttributeValueList"]


def images(text, *invocation):
    return [each["Value"] for each in found(text, *invocation)]


def edited(text, *invocation):
    return succeed(text, call(*invocation), toolchain=toolchain(text)).config.text


def vetted(text):
    outcome = succeed(text, call("vet-images", '{"DenyRegexp": ":v1$"}'), toolchain=toolchain(text))
    return json.dumps(outcome.outputs)


WHOLE = "image: r.io/a/b:v1"
POD = f"{{containers: [{{name: app, {WHOLE}}}]}}"
SPREAD = "{registry: r.io, repository: a/b, tag: v1}"
# Each holds r.io/a/b:v1 once, under this name.
HOLDERS = [
    ("app", resource("argoproj.io/v1alpha1/Rollout", f"{{template: {{spec: {POD}}}}}")),
    ("app", resource("extensions/v1beta1/Deployment", f"{{template: {{spec: {POD}}}}}")),
    ("app", resource("apps/v1beta2/Deployment", f"{{template: {{spec: {POD}}}}}")),
    ("app", resource("v1/DeploymentConfig", f"{{template: {{spec: {POD}}}}}")),
    ("app", resource("v1/ReplicationController", f"{{template: {{spec: {POD}}}}}")),
    ("app", resource("ray.io/v1/RayCluster", f"{{groups: [{{template: {{spec: {POD}}}}}]}}\nstatus: {POD}")),
    ("*", resource("serving.knative.dev/v1/Service", f"{{template: {{spec: {{containers: [{{{WHOLE}}}]}}}}}}")),
    ("data", resource("v1/Pod", "{volumes: [{name: data, image: {reference: r.io/a/b:v1}}]}")),
    ("data", resource("x.io/v1/Worker", "{volumes: [{name: data, image: {reference: r.io/a/b:v1}}]}")),
    ("db", resource("tekton.dev/v1/Pipeline", f"{{tasks: [{{taskSpec: {{sidecars: [{{name: db, {WHOLE}}}]}}}}]}}")),
    ("*", resource("tekton.dev/v1/Task", f"{{stepTemplate: {{{WHOLE}}}}}")),
    ("say", resource("argoproj.io/v1alpha1/Workflow", f"{{templates: [{{name: say, script: {{{WHOLE}}}}}]}}")),
    ("own", resource("monitoring.coreos.com/v1/Prometheus", f"{{{WHOLE}, version: v9}}")),
    ("own", resource("postgresql.cnpg.io/v1/Cluster", "{imageName: r.io/a/b:v1}")),
    ("*", resource("kustomize.toolkit.fluxcd.io/v1/Kustomization", "{images: [{name: r.io/a/b, newTag: v1}]}")),
    ("own", release(f"{{image: {SPREAD}}}")),
    ("api", release(f"{{api: {{{WHOLE}}}}}")),
    ("api", release(f"{{images: {{api: {SPREAD}}}}}")),
    ("side", release(f"{{initContainers: [{{name: side, image: {SPREAD}}}]}}")),
    ("own", release("{image: r.io/a/b, imageTag: v1}")),
    ("own", release("{image: {repository: r.io/a, image: b, version: v1}}")),
    ("own", application(f"valuesObject: {{image: {SPREAD}}}")),
    (
        "api",
        application(
            "values: |\n        api:\n          image: # why\n            repository: r.io/a/b\n            tag: v1"
        ),
    ),
    ("own", application(f'values: "a: 1\\n{WHOLE}\\n"')),
    ("own", application(f"values: >-\n        {WHOLE}")),
    ("web", f"web:\n  image: {SPREAD} # pinned\n"),
]


@pytest.mark.parametrize(("name", "text"), HOLDERS)
def test_functions_read_and_write_the_image(name, text):
    assert images(text) == images(text, "get-image", name) == ["r.io/a/b:v1"]
    assert images(text, "get-image", "other") == []
    assert images(text, "get-image-uri", name) + images(text, "get-image-reference", name) == ["r.io/a/b", ":v1"]
    assert "r.io/a/b:v1 is denied" in vetted(text)
    head, mark, rest = text.partition("\nkind")
    bumped = head + mark + rest.replace("v1", "v2", 1) if mark else text.replace("v1", "v2")
    assert edited(text, "set-image-reference-by-uri", "r.io/a/b", ":v2") == bumped
    assert edited(text, "set-image-reference", name, ":v2") == edited(text, "set-image", name, "r.io/a/b:v2") == bumped
    assert edited(text, "set-attributes", json.dumps([found(text)[0] | {"Value": "r.io/a/b:v2"}])) == bumped
    assert images(edited(text, "set-image-uri", name, "m.io/c")) == ["m.io/c:v1"]
    assert images(edited(text, "set-image-registry-by-registry", "r.io", "m.io/r")) == ["m.io/r/a/b:v1"]


@pytest.mark.parametrize(("name", "text"), HOLDERS)
def test_search_and_the_fleet_see_the_image_and_no_clue_hides_it(name, text):
    config = parse_config(toolchain(text), text)
    projection = project(config)
    assert [each.value for each in AttributeReader(IMAGE).read(toolchain(text), projection)] == ["r.io/a/b:v1"]
    for test in ("= 'r.io/a/b:v1'", "LIKE '%/a/b:v%'", "ILIKE '%IO/A/B:V1%'", "IN ('x', 'r.io/a/b:v1')", "~ 'a/b:v1$'"):
        assert content_finder(f"{IMAGE} {test}")(read_projection(projection)[0], config.toolchain)
        needed = clues(parse_where(f"{IMAGE} {test}"))
        assert needed
        for clue in needed:
            assert any((piece.text if isinstance(piece, AnyCase) else piece) in projection for piece in clue)
    [clue] = Pipeline(FUNCTIONS, [call("set-image-reference-by-uri", "r.io/a/b", ":v2")]).clues()
    assert f'{clue}"' in projection or f"/{clue}" in projection
    assert name == "*" or name in projection


@pytest.mark.parametrize(
    "text",
    [
        resource("apiextensions.k8s.io/v1/CustomResourceDefinition", f"{{default: {POD}}}"),
        resource("kyverno.io/v1/ClusterPolicy", f"{{rules: [{{validate: {{pattern: {{spec: {POD}}}}}}}]}}"),
        resource("image.toolkit.fluxcd.io/v1/ImageRepository", "{image: r.io/a/b}"),
        resource(
            "x.io/v1/Site", "{image: 'https://x.io/a', logoImage: img/a.png, selector: {matchLabels: {image: a}}}"
        ),
        release("{image: {pullPolicy: Always}, git: {repository: a/b, tag: v1}, useImage: 'no'}"),
        "image: static/banner.jpg\n",
    ],
)
def test_what_is_only_called_an_image_is_left_alone(text):
    assert images(text) == []


@pytest.mark.parametrize(
    ("before", "image", "after"),
    [
        ("{repository: a, tag: 16}", "a:17", '{repository: a, tag: "17"}'),
        ("{repository: a, tag: 16}", "b:16", "{repository: b, tag: 16}"),
        ("{repository: a}", "a:1.10", '{repository: a, tag: "1.10"}'),
        ("{repository: 'a:v1'}", "b:v2", "{repository: 'b:v2'}"),
        ("{repository: a, tag: v1}", f"a:v2@{DIGEST}", f"{{repository: a, tag: v2@{DIGEST}}}"),
        (f"{{repository: a, tag: v1, digest: '{DIGEST}'}}", "a:v2", "{repository: a, tag: v2, digest: ''}"),
        ("{repository: a, tag: v1, digest: ''}", f"a:v1@{DIGEST}", f"{{repository: a, tag: v1, digest: '{DIGEST}'}}"),
        ("{repository: a, tag: v1, sha: ''}", f"a:v1@{DIGEST}", f"{{repository: a, tag: v1, sha: '{DIGEST[7:]}'}}"),
    ],
)
def test_a_map_gets_each_part_in_its_own_field(before, image, after):
    assert edited(release(f"{{image: {before}}}"), "set-image", "*", image) == release(f"{{image: {after}}}")
    assert images(release(f"{{image: {after}}}")) == [image]


@pytest.mark.parametrize(
    ("text", "invocation", "reason"),
    [
        (release("{image: {repository: a, tag: v1}}"), ("set-image", "*", f"a@{DIGEST}"), "no field for a digest"),
        (release(f"{{image: {SPREAD}}}"), ("set-image", "*", "nginx:1"), "name the host too"),
        (release("{imageRepository: a/b}"), ("set-image-reference", "*", ":1"), "field that is not known"),
        (application("values: 'image: a/b:{{x}}: ['"), ("set-image-reference-by-uri", "a/b", ":1"), "not one YAML"),
        (
            resource("tekton.dev/v1/Task", "{steps: [{image: $(params.i)}]}"),
            ("set-image-reference", "*", ":1"),
            "later",
        ),
    ],
)
def test_what_cannot_be_written_is_an_error(text, invocation, reason):
    [error] = run(text, call(*invocation)).errors
    assert reason in error


def test_values_that_cannot_be_read_give_a_warning():
    [warning] = run(application("values: 'image: ['"), call("vet-images", "{}")).warnings
    assert "spec.source.helm.values" in warning
    [warning] = run(release("{image: {tag: latest}}"), call("vet-images", "{}")).warnings
    assert "spec.values.image: this tag has no repository" in warning


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        (application("values: 'image: ['"), False),
        (release("{image: {tag: latest}}"), False),
        (release("{image: {tag: v1}}"), True),
        (application("values: '# image: a:latest'"), True),
        (release("{skipContainers: image-puller}"), True),
        (application("values: 'image: {tag: latest}'"), False),
        (application("parameters: [{name: web.image.tag, value: latest}]"), False),
        (application("parameters: [{name: channel, value: latest}]"), True),
    ],
)
def test_a_policy_passes_neither_unread_values_nor_a_denied_tag(text, passed):
    [result] = run(text, call("vet-images", '{"DenyRegexp": ":latest$"}')).outputs["ValidationResult"]
    assert result["Passed"] == passed


@pytest.mark.parametrize(
    "text",
    [
        "extraContainers: |\n  - name: proxy\n    image: r.io/a/b:v1\n",
        "gitea: {repository: r.io/a/b, tag: v1}\ngitRepo: {repository: a/b, tag: v0}\n",
    ],
)
def test_containers_in_a_string_and_software_named_after_git_are_reached(text):
    assert images(text) == ["r.io/a/b:v1"]
    outcome = run(text, call("set-image-reference-by-uri", "r.io/a/b", ":v2"), toolchain=YAML)
    assert outcome.config.text == text.replace("v1", "v2")


def test_a_parameter_that_may_override_the_new_tag_is_a_warning():
    helm = "{values: 'image: a/b:1', parameters: [{name: image.tag, value: v1}]}"
    text = resource("argoproj.io/v1alpha1/Application", f"{{source: {{helm: {helm}}}}}")
    [warning] = run(text, call("set-image-reference-by-uri", "a/b", ":2")).warnings
    assert "helm.parameters.0" in warning
    assert run(text, call("set-image-reference-by-uri", "a/c", ":2")).warnings == []


def test_a_containers_name_does_not_pick_its_namesake_volume():
    text = resource("v1/Pod", "{containers: [{name: a, image: x}], volumes: [{name: a, image: {reference: z}}]}")
    assert (images(text), images(text, "get-image", "a")) == (["x", "z"], ["x"])


def test_a_path_names_the_map_and_its_part_names_the_image():
    text = release(f"{{image: {SPREAD}}}")
    assert images(text, "get-string-path", "*", "spec.values.image#uri") == ["r.io/a/b"]
    config = parse_config(K8S, text)
    assert content_finder("spec.values.image#reference = ':v1'")(config.resources[0], config.toolchain)
    assert "not string" in run(text, call("set-string-path", "*", "spec.values.image", "x")).errors[0]


@pytest.mark.parametrize(
    ("image", "valid"),
    [
        ("Registry.Example.com/app:1", True),
        ("[2001:db8::1]:5000/app:1", True),
        (f"app:1@{DIGEST}", True),
        ("app@sha256:abc", False),
        pytest.param(f"example.com/{'a' * 255}:1", True, id="longest"),
        pytest.param(f"example.com/{'a' * 256}:1", False, id="too-long"),
        (f"app@{DIGEST.upper()}", False),
        ("example.com/App", False),
    ],
)
def test_the_grammar_of_references(image, valid):
    assert run(HOLDERS[0][1], call("set-image", "app", image)).success == valid


@pytest.mark.parametrize(
    "spec",
    [
        "{containers: [{name: a, image: ok, <<: {image: 'b:v1'}}]}",
        "{containers: [], <<: {containers: [{image: 'b:v1'}]}}",
    ],
)
def test_the_policy_also_checks_what_kubectl_reads(spec):
    text = resource("v1/Pod", spec)
    assert "b:v1" not in images(text)
    assert "b:v1, which kubectl takes from a <<, is denied" in vetted(text)


def test_container_settings_and_pod_defaults_follow_the_pod_spec():
    text = resource("x.io/v1/Worker", "{pool: {containers: [{image: a, args: [--n=1]}]}}")
    for invocation in (
        ("set-env-var", "*", "A", "b"),
        ("set-container-flag", "*", "n", "2"),
        ("set-container-resources", "*", "all", "1", "", 0),
        ("set-pod-defaults",),
    ):
        text = edited(text, *invocation)
    container = {"image": "a", "args": ["--n=2"], "env": [{"name": "A", "value": "b"}]}
    assert parse_config(K8S, text).resources[0].data["spec"]["pool"] == {
        "containers": [container | {"resources": {"requests": {"cpu": "1"}}}],
        "terminationGracePeriodSeconds": 60,
    }
    assert images(text, "get-env-var", "*", "A") == ["b"]
    assert edited(release(POD), "set-pod-defaults") == release(POD)


def test_the_form_changes_one_container_of_one_pod_spec():
    text = resource(
        "x.io/v1/Cluster", f"{{head: {POD}, worker: {{containers: [{{image: a}}, {{name: app, image: b}}]}}}}"
    )
    _, worker = workloads(parse_config(K8S, text)).values()
    assert [container.name for container in worker.containers] == ["containers.0", "app"]
    assert images(worker.changed("set-image", ["containers.0", "c"]).text) == ["r.io/a/b:v1", "c", "b"]
    assert images(worker.changed("set-image", ["app", "c"]).text) == ["r.io/a/b:v1", "a", "c"]
