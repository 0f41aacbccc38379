"""A running `serve` on a scratch data folder, loaded with a fleet through REST."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.fleet import manifest
from tests.support.server import CHECKOUT, LiveServer

UNITS_PER_SPACE = 1000


@contextmanager
def checkout_of(commit: str) -> Iterator[Path]:
    """A scratch folder with the project as it was at that commit."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


@contextmanager
def scratch_server() -> Iterator[LiveServer]:
    """Not yet started. Where PostgreSQL and Redis are set, it gets scratch databases on them."""
    with tempfile.TemporaryDirectory() as folder, LiveServer(folder) as server:
        yield server


def admin_client(server: LiveServer) -> httpx.Client:
    """Its paths are relative to the organization."""
    headers = {"Authorization": f"Bearer {server.add_user('admin', org='fleet').token}"}
    return httpx.Client(base_url=f"{server.url}/api/v1/orgs/fleet/", headers=headers, timeout=120, trust_env=False)


@contextmanager
def served(workers: int = 1) -> Iterator[httpx.Client]:
    with scratch_server() as server, admin_client(server.start("--workers", str(workers))) as client:
        yield client


def load_fleet(client: httpx.Client, count: int, first: int = 0) -> None:
    """Unit `service-N` holds `manifest(N)`."""
    for start in range(first, count, UNITS_PER_SPACE):
        space = f"space-{start // UNITS_PER_SPACE}"
        client.post("spaces", json={"Slug": space}).raise_for_status()
        units = [
            {"Slug": f"service-{number}", "ToolchainType": "Kubernetes/YAML", "Data": manifest(number)}
            for number in range(start, min(count, start + UNITS_PER_SPACE))
        ]
        client.post(f"spaces/{space}/units", json=units).raise_for_status()


def sign_in(browser: httpx.Client, server: LiveServer, username: str, password: str) -> None:
    address = f"{server.url}/sign-in"
    token = next(iter(browser.get(address).cookies.values()))
    browser.post(address, data={"username": username, "password": password, "csrfmiddlewaretoken": token})


def require_approvals(client: httpx.Client) -> None:
    for space in client.get("spaces").raise_for_status().json()["Results"]:
        client.patch(f"spaces/{space['Slug']}", json={"RequiredApprovals": 1}).raise_for_status()


def wall_seconds(work: Callable[[], object], repeats: int) -> float:
    """The least time of several runs, by the clock, since the work is in other processes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
