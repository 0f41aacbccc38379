"""Starting, supervising and stopping."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from tests.e2e.main_job import MANIFEST
from tests.factories import invocation
from tests.support.processes import eventually, needs_proc, processes
from tests.support.server import CHECKOUT, LiveServer


def signs_in(server, name, password):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser:
        browser.get("/sign-in")
        form = {"username": name, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        browser.post("/sign-in", data=form)
        return browser.get("/api/v1/me").status_code == 200


@pytest.mark.slow
def test_only_the_first_demo_start_prints_passwords(tmp_path):
    with LiveServer(tmp_path) as server:
        server.start("--demo")
        accounts = re.findall(r"^  (\S+) +(\S+)$", server.output, re.MULTILINE)
        assert len(accounts) == 2
        server.stop()

        server.start("--demo")
        lines = [line for line in server.output.splitlines() if "running as root" not in line]
        assert lines == [f"Hedgerow is ready at {server.url} (data: {tmp_path / 'data'})"]
        assert all(signs_in(server, name, password) for name, password in accounts)


@needs_proc
@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.kill, signal.SIGTERM, 0), (os.killpg, signal.SIGINT, 0), (os.kill, signal.SIGKILL, -signal.SIGKILL)],
    ids=["terminated", "ctrl-c", "killed"],
)
@pytest.mark.slow
def test_no_process_outlives_serve(tmp_path, send, number, status):
    with LiveServer(tmp_path) as server:
        serve = server.start().process
        assert {command[2] for command in processes(serve.pid).values()} == {"serve", "web", "worker", "sweeper"}
        send(serve.pid, number)
        assert serve.wait(30) == status
        eventually(lambda: not processes(serve.pid))
        assert "Traceback" not in server.output


@needs_proc
@pytest.mark.slow
def test_children_that_die_are_replaced(tmp_path):
    with LiveServer(tmp_path) as server:
        client = server.start().add_user("operator")
        client.create_unit("dev", "web", MANIFEST)
        children = processes(server.process.pid).keys() - {server.process.pid}
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not children & processes(server.process.pid).keys())
        assert client.run(invocation("set-replicas", 5))["Changed"] == 1
        assert "The worker process ended" in server.output


@needs_proc
@pytest.mark.slow
def test_a_small_run_does_not_wait_behind_a_fleet_run(tmp_path):
    with LiveServer(tmp_path, HEDGEROW_INTERACTIVE_UNITS="1") as server:
        client = server.start().add_user("operator")
        for slug in ("web", "api"):
            client.create_unit("dev", slug, MANIFEST)
        commands = processes(server.process.pid)
        [general] = [pid for pid, command in commands.items() if "fleet" in command]
        os.kill(general, signal.SIGSTOP)
        fleet = client.ok("POST", "runs", {"FunctionInvocations": [invocation("set-replicas", 5)]})
        assert client.run(invocation("set-replicas", 4), Space="dev", Unit="web")["Changed"] == 1
        assert client.ok("GET", f"runs/{fleet['ID']}")["Status"] == "Queued"
        os.kill(general, signal.SIGCONT)
        assert client.wait(fleet)["Changed"] == 2


def test_a_taken_port_is_named(server):
    port = urlsplit(server.url).port
    done = server.manage("serve", "--port", str(port))
    assert done.returncode == 1
    assert f"Port {port} on 127.0.0.1 is already in use" in done.stderr


def test_a_bad_setting_is_named(server):
    done = subprocess.run(
        [*server.program, "serve"],
        env={**server.env, "HEDGEROW_LEASE_SECONDS": "soon"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stderr == "hedgerow: HEDGEROW_LEASE_SECONDS must be a number of seconds above 0, not 'soon'.\n"


def test_commands_set_passwords(server):
    assert server.manage("add_user", "x", "--org", "o", "--role", "admin", "--password-stdin", stdin="a").returncode
    server.add_user("with-password", org="passwords", password="hedge-and-ditch")
    assert signs_in(server, "with-password", "hedge-and-ditch")
    assert server.manage("changepassword", "with-password", stdin="ditch-and-hedge\n" * 2).returncode == 0
    assert not signs_in(server, "with-password", "hedge-and-ditch")
    assert signs_in(server, "with-password", "ditch-and-hedge")


@needs_proc
@pytest.mark.postgres
def test_the_supervisor_holds_nothing_that_a_fork_could_share(server):
    folder = Path(f"/proc/{server.process.pid}")
    held = [str(each.readlink()) for each in (folder / "fd").iterdir()]
    assert not [name for name in held if server.env["HEDGEROW_DATA_DIR"] in name]
    [thread] = (folder / "task").iterdir()
    lifelines = len((thread / "children").read_text().split())
    assert sum(name.startswith("socket:") for name in held) == lifelines + 1  # and the listener


@needs_proc
def test_each_child_shows_as_its_own_command(server):
    commands = processes(server.process.pid)
    [sweeper] = [pid for pid, command in commands.items() if "sweeper" in command]
    assert commands[sweeper][1:4] == [server.program[1], "sweeper", "--lifeline"]
    assert b"HEDGEROW_DATA_DIR=" in Path(f"/proc/{sweeper}/environ").read_bytes()
    assert b"HEDGEROW_SERVED_AT=" not in Path(f"/proc/{sweeper}/environ").read_bytes()  # as it would be after an exec


@pytest.mark.slow
def test_a_database_that_cannot_be_opened_is_named(tmp_path):
    (tmp_path / "data" / "hedgerow.sqlite3").mkdir(parents=True)
    done = LiveServer(tmp_path, HEDGEROW_DATABASE_URL="", HEDGEROW_BROKER_URL="").manage("serve", "--port", "0")
    assert done.returncode == 1
    assert "Cannot open the database" in done.stderr
    assert "Traceback" not in done.stderr


@needs_proc
@pytest.mark.slow
def test_where_a_fork_cannot_be_renamed_it_starts_anew(tmp_path):
    without_room = "import console.cli as cli; cli.make_room = lambda: None; cli.main()"
    script = tmp_path / "manage.py"
    script.write_text(without_room)
    with LiveServer(tmp_path, program=(sys.executable, str(script)), PYTHONPATH=str(CHECKOUT)) as server:
        client = server.start().add_user("operator")
        client.create_unit("dev", "web", MANIFEST)
        assert client.run(invocation("set-replicas", 5))["Changed"] == 1
        serve = server.process
        assert {command[2] for command in processes(serve.pid).values()} == {"serve", "web", "worker", "sweeper"}
        serve.kill()
        eventually(lambda: not processes(serve.pid))
