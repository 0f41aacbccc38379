"""What the Kubernetes provider decides without a cluster."""

import json
from contextlib import closing
from unittest.mock import Mock

import httpx
import pytest

from tests.support.boxes import unit
from tests.support.cluster import client_certificate
from units.providers.driver import Options
from units.providers.errors import SettingError, UnavailableError
from units.providers.kubernetes import discovery
from units.providers.kubernetes.catalog import ServedKind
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


def test_a_certificate_and_key_saved_on_windows_are_read():
    saved = {name: "\ufeff" + pem.replace("\n", "\r\n") for name, pem in client_certificate().items()}
    assert KubernetesDriver.validate({"Server": SERVER}, saved)[1] == saved


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("socket.getaddrinfo", OSError("no such name"), "cannot be found"),
        ("httpx.Client.send", httpx.ReadTimeout(""), "did not finish its answer"),
    ],
)
def test_a_server_that_is_lost_or_silent_is_not_blamed_on_the_text(monkeypatch, call, error, message):
    monkeypatch.setattr(call, failing := Mock(side_effect=error))
    driver = KubernetesDriver({"Server": "https://127.0.0.1:1"}, {"Token": "secret-token"})
    maps = (f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n" for name in "ab")
    with closing(driver), pytest.raises(UnavailableError, match=message):
        driver.plan(unit(*maps), {}, Options())
    assert failing.call_count == 1


def test_an_expired_continue_token_is_replaced():
    client = Mock()
    client.request.side_effect = [
        {"items": [{"metadata": {"name": "a"}}], "metadata": {"continue": "old"}},
        ApiError(410, {"metadata": {"continue": "new"}}),
        {"items": [{"metadata": {"name": "b"}}]},
    ]
    found = discovery.objects(client, ServedKind("v1", "ConfigMap", "configmaps", namespaced=True), {}, {})
    assert next(found)["metadata"]["name"] == "a"
    assert client.request.call_count == 1
    assert [body["metadata"]["name"] for body in found] == ["b"]
    assert client.request.call_args.kwargs["continue"] == "new"


@pytest.mark.parametrize(("condition", "status"), [("Complete", "Ready"), ("Failed", "Failed"), ("", "Progressing")])
def test_a_jobs_rollout(condition, status):
    job = {"kind": "Job", "spec": {}, "status": {"conditions": [{"type": condition, "status": "True"}]}}
    assert rollout("batch", job)["Status"] == status
