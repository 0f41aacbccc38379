"""What the Kubernetes provider decides without a cluster."""

import json
from unittest.mock import Mock

import pytest

from units.providers.errors import SettingError
from units.providers.kubernetes import discovery
from units.providers.kubernetes.catalog import Kind
from units.providers.kubernetes.client import ApiError
from units.providers.kubernetes.driver import KubernetesDriver
from units.providers.kubernetes.rollout import rollout

SERVER = "https://cluster.test:6443"


def kubeconfig(**user):
    return json.dumps(
        {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "c", "user": "u", "namespace": "shop"}}],
            "clusters": [{"name": "c", "cluster": {"server": SERVER}}],
            "users": [{"name": "u", "user": user}],
        }
    )


def test_a_kubeconfig_fills_the_fields():
    cleaned = KubernetesDriver.validate({}, {"Kubeconfig": kubeconfig(token="abc")})
    assert cleaned == ({"Server": SERVER, "Namespace": "shop"}, {"Token": "abc"})


@pytest.mark.parametrize("key", ["exec", "auth-provider", "tokenFile", "client-key", "client-certificate"])
def test_plugins_and_files_are_refused_by_name(key):
    with pytest.raises(SettingError, match=f"{key} is refused"):
        KubernetesDriver.validate({}, {"Kubeconfig": kubeconfig(**{key: "x"})})


@pytest.mark.parametrize(
    ("config", "credentials", "field"),
    [
        ({"Server": "http://cluster.test"}, {"Token": "a"}, "Config.Server"),
        ({"Server": "https://a:b@cluster.test"}, {"Token": "a"}, "Config.Server"),
        ({"CertificateAuthority": "é"}, {"Token": "a"}, "Config.CertificateAuthority"),
        ({}, {"Token": "a\nb"}, "Credentials.Token"),
        ({}, {}, "Credentials.Token"),
        ({}, {"ClientCertificate": "a", "ClientKey": "b"}, "Credentials.ClientKey"),
        ({}, {"Kubeconfig": "["}, "Credentials.Kubeconfig"),
    ],
)
def test_bad_settings_name_their_field(config, credentials, field):
    with pytest.raises(SettingError) as raised:
        KubernetesDriver.validate({"Server": SERVER, **config}, credentials)
    assert raised.value.field == field


def test_an_expired_continue_token_is_replaced():
    client = Mock()
    client.request.side_effect = [
        {"items": [{"metadata": {"name": "a"}}], "metadata": {"continue": "old"}},
        ApiError(410, {"metadata": {"continue": "new"}}),
        {"items": [{"metadata": {"name": "b"}}]},
    ]
    found = discovery.objects(client, Kind("v1", "ConfigMap", "configmaps", namespaced=True), {}, {})
    assert next(found)["metadata"]["name"] == "a"
    assert client.request.call_count == 1
    assert [body["metadata"]["name"] for body in found] == ["b"]
    assert client.request.call_args.kwargs["continue"] == "new"


@pytest.mark.parametrize(("condition", "status"), [("Complete", "Ready"), ("Failed", "Failed"), ("", "Progressing")])
def test_a_jobs_rollout(condition, status):
    job = {"kind": "Job", "spec": {}, "status": {"conditions": [{"type": condition, "status": "True"}]}}
    assert rollout("batch", job)[0] == status
