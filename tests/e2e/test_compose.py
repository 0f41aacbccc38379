"""The compose file's own commands, variables and health checks, run as local processes in place of containers."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from tests.e2e.main_job import do_the_main_job
from tests.support.processes import eventually
from tests.support.programs import free_ports
from tests.support.server import CHECKOUT, MANAGE, LiveServer
from tests.support.services import Postgres

SERVICES = yaml.safe_load((CHECKOUT / "compose.yaml").read_text())["services"]
SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "HEDGEROW_SECRET_KEY", "HEDGEROW_ENCRYPTION_KEYS")
DOTENV = {name: f"planted{os.urandom(32).hex()}" for name in (*SECRETS, "HEDGEROW_METRICS_TOKEN")}
LASTING = [name for name, service in SERVICES.items() if "build" in service and name != "migrate"]


class Stack(contextlib.ExitStack):
    """Only addresses differ from the compose file."""

    def __init__(self, server):
        super().__init__()
        self.server, self.processes = server, {}
        self.redis_port, port = map(str, free_ports(2))
        database = urlsplit(server.env["HEDGEROW_DATABASE_URL"])
        self.addresses = {
            "postgres:5432/hedgerow": f"{database.hostname}:{database.port}{database.path}",
            "redis:6379": f"127.0.0.1:{self.redis_port}",
            "0.0.0.0": "127.0.0.1",
        }
        self.port, server.url = port, f"http://127.0.0.1:{port}"
        server.env |= {name: self.local(value) for name, value in SERVICES["web"]["environment"].items()}

    def local(self, text):
        text = re.sub(r"\b8000\b", self.port, text)
        text = re.sub(r"\$\{(\w+):([-?])(.*?)\}", lambda m: DOTENV.get(m[1], m[3]), text)
        for there, here in self.addresses.items():
            text = text.replace(there, here)
        return text

    def start(self, name, *more):
        service = SERVICES[name]
        env = self.server.env | {key: self.local(value) for key, value in service["environment"].items()}
        command = [*(MANAGE if "build" in service else ()), *map(self.local, service["command"]), *more]
        log = self.enter_context((self.server.folder / f"{name}.log").open("w"))
        process = subprocess.Popen(command, cwd=self.server.folder, env=env, stdout=subprocess.DEVNULL, stderr=log)
        self.processes[name] = self.enter_context(process)
        self.callback(process.terminate)
        return process

    def is_healthy(self, name):
        _, program, *arguments = map(self.local, SERVICES[name]["healthcheck"]["test"])
        command = [*{"hedgerow": MANAGE, "python": [sys.executable]}[program], *arguments]
        env = {**self.server.env, "no_proxy": "*"}
        return subprocess.run(command, env=env, capture_output=True, check=False).returncode == 0

    def get(self, path, **headers):
        return httpx.get(self.server.url + path, headers=headers, trust_env=False, timeout=60)

    def answers(self):
        with contextlib.suppress(httpx.TransportError):
            return self.get("/readyz")

    def logged(self, *names):
        texts = [(self.server.folder / f"{name}.log").read_text() for name in names]
        return [json.loads(line) for text in texts for line in text.splitlines() if line.startswith("{")]


@pytest.mark.slow
def test_the_services_do_the_main_job(tmp_path):
    with (
        Postgres() as postgres,
        LiveServer(tmp_path, HEDGEROW_DATABASE_URL=postgres.url) as server,
        Stack(server) as stack,
    ):
        stack.start("web")
        eventually(stack.answers)
        assert stack.get("/readyz").text == "database: ok\nmigrations: missing\nbroker: unreachable\n"
        assert not stack.is_healthy("web")
        stack.start("redis", "--bind", "127.0.0.1", "--port", stack.redis_port)
        assert stack.start("migrate").wait() == 0
        assert not stack.is_healthy("worker-fleet")
        for name in set(LASTING) - {"web"}:
            stack.start(name)
        admin = server.add_user("operator", org="compose")
        eventually(lambda: len(admin.ok("GET", "workers")["Processes"]) == len(LASTING) - 1)
        assert [name for name in LASTING if not stack.is_healthy(name)] == []
        assert [queue["Workers"] for queue in admin.ok("GET", "workers")["Queues"]] == [2, 1, 1]

        do_the_main_job(server, "compose")

        for _ in range(40):  # Each on a new connection, which either web process may take.
            assert admin.send("GET", "spaces?where=Slug = 'planted'").headers["X-Request-ID"]
        with socket.create_connection(("127.0.0.1", stack.port)) as connection:
            connection.sendall(b"GET /?planted\r\n\r\n")
            assert b" 400 " in connection.recv(100)
        metrics = stack.get("/metrics", Authorization=f"Bearer {DOTENV['HEDGEROW_METRICS_TOKEN']}").text
        assert 'requests_total{method="GET",route="api/v1/orgs/<str:org>/spaces",status="200"} 40.0' in metrics

        [queued] = [line for line in stack.logged("web") if line["message"] == "Queued a run of kind Functions."]
        assert any(line["request_id"] == queued["request_id"] for line in stack.logged("web") if "route" in line)
        assert any(line.get("run_id") == queued["run_id"] and line.get("batch_id") for line in stack.logged(*LASTING))
        assert any(line["message"] == "Invalid request" for line in stack.logged("web"))
        everything = "".join(log.read_text() for log in tmp_path.glob("*.log"))
        assert [secret for secret in ("planted", "nginx", admin.token) if secret in everything] == []

        for name in ("sweeper", "worker-targets"):
            stack.processes[name].terminate()
            stack.processes[name].wait()
        assert len(admin.ok("GET", "workers")["Processes"]) == 2


@pytest.mark.slow
@pytest.mark.requires(shutil.which("docker-compose"), "docker-compose is not on PATH")
@pytest.mark.parametrize("missing", [None, *SECRETS])
def test_compose_accepts_the_file_only_with_every_secret(tmp_path, missing):
    shutil.copy(CHECKOUT / "compose.yaml", tmp_path)
    (tmp_path / ".env").write_text("".join(f"{name}={DOTENV[name]}\n" for name in SECRETS if name != missing))
    command, env = ["docker-compose", "config", "--quiet"], {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert (done.returncode != 0, str(missing) in done.stderr) == (bool(missing), bool(missing)), done.stderr
