"""A real Kubernetes control plane on 127.0.0.1. Import `cluster` into a conftest to use it; all users share one."""

import atexit
import functools
import json
import secrets
import shutil
import ssl
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.programs import free_ports, need

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager")


def new_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key, key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def client_certificate():
    """The credentials of an administrator, whose certificate is its own authority."""
    (key, pem), now = new_key(), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=certified,O=system:masters")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    return {"ClientCertificate": certificate.decode(), "ClientKey": pem}


class Cluster:
    """`config` and `credentials` make a target, `http` acts behind its back, and `guest_token` may do nothing."""

    def __init__(self):
        self.folder, self.processes = Path(tempfile.mkdtemp(prefix="hedgerow-cluster-")), []
        self.token, self.guest_token = secrets.token_hex(16), secrets.token_hex(16)
        self.credentials, self.certificate = {"Token": self.token}, client_certificate()

    def start(self, server_flags=""):
        client, peer, port = free_ports(3)
        client, peer, self.server = (
            f"http://127.0.0.1:{client}",
            f"http://127.0.0.1:{peer}",
            f"https://127.0.0.1:{port}",
        )
        (self.folder / "sa.key").write_text(new_key()[1])
        (self.folder / "clients.crt").write_text(self.certificate["ClientCertificate"])
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n{self.guest_token},guest,2\n")
        self._run(
            f"etcd --data-dir=etcd --unsafe-no-fsync --listen-client-urls={client} --advertise-client-urls={client}"
            f" --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        )
        self._run(
            f"kube-apiserver --etcd-servers={client} --bind-address=127.0.0.1 --secure-port={port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs"
            " --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=https://127.0.0.1"
            " --service-account-key-file=sa.key --service-account-signing-key-file=sa.key"
            f" --service-cluster-ip-range=10.0.0.0/24 --allow-privileged --client-ca-file=clients.crt {server_flags}"
        )
        self._await_ready()
        self.config = {"Server": self.server, "CertificateAuthority": self.authority}
        kubeconfig = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [
                {"name": "test", "cluster": {"server": self.server, "certificate-authority": "certs/apiserver.crt"}}
            ],
            "users": [{"name": "test", "user": {"token": self.token}}],
        }
        (self.folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        self._run(
            "kube-controller-manager --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false"
            " --controllers=namespace,garbagecollector,serviceaccount,pvc-protection"
        )

    def stop(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)

    def namespace(self):
        """Make a namespace that no other test uses."""
        name = f"test-{secrets.token_hex(4)}"
        self.http.post("/api/v1/namespaces", json={"metadata": {"name": name}}).raise_for_status()
        return name

    def patch(self, path, body, manager="someone"):
        """Change an object as another tool would."""
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.http.patch(path, json=body, headers=headers, params={"fieldManager": manager}).raise_for_status()

    def create(self, path, text, manager="kubectl-client-side-apply"):
        """Make an object as `kubectl apply` and Helm do, which leaves them owning its defaults too."""
        headers, params = {"Content-Type": "application/yaml"}, {"fieldManager": manager}
        return self.http.post(path, content=text, headers=headers, params=params).raise_for_status().json()

    def _run(self, command):
        arguments = command.split()
        with (self.folder / f"{arguments[0]}.log").open("w") as log:
            self.processes.append(subprocess.Popen(arguments, cwd=self.folder, stdout=log, stderr=log))

    def _await_ready(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and all(process.poll() is None for process in self.processes):
            time.sleep(0.2)
            try:
                self.authority = (self.folder / "certs/apiserver.crt").read_text()
                options = {
                    "base_url": self.server,
                    "verify": ssl.create_default_context(cadata=self.authority or "not written yet"),
                    "headers": {"Authorization": f"Bearer {self.token}"},
                    "trust_env": False,
                    "timeout": 30,
                }
                with httpx.Client(**options) as probe:
                    probe.get("/readyz").raise_for_status()
            except (OSError, httpx.HTTPError):
                continue
            self.http = httpx.Client(**options)
            return
        logs = "\n".join(log.read_text()[-2000:] for log in self.folder.glob("*.log"))
        pytest.fail(f"the API server did not start:\n{logs}")


@functools.cache
def _shared_cluster():
    started = Cluster()
    atexit.register(started.stop)
    started.start()
    return started


@pytest.fixture(scope="session")
def cluster():
    need(*PROGRAMS)
    return _shared_cluster()
