"""How long `serve` takes to restart, and the memory that it idles in, beside a commit that loaded each process anew."""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.measure import output_of
from benchmarks.service import checkout_of
from tests.support.processes import processes
from tests.support.server import CHECKOUT, LiveServer

BEFORE = "595dd54"
IDLE_SECONDS = 5


def megabytes(pids: list[int], measure: str) -> float:
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.findall(rf"^{measure}: +(\d+)", text, re.MULTILINE)[0]) for text in texts) / 1024


def busy_seconds(pids: list[int]) -> float:
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def measure(checkout: Path, workers: int, rounds: int) -> dict[str, float]:
    # Named by a relative path, so that the server migrates from nothing with that checkout's own migrations.
    program = ("env", "-C", str(checkout), sys.executable, "manage.py")
    with tempfile.TemporaryDirectory() as folder, LiveServer(folder, program=program) as server:
        server.start("--workers", "0")
        times = []
        for _ in range(rounds):
            server.stop()
            began = time.perf_counter()
            server.start("--workers", str(workers))
            httpx.get(f"{server.url}/healthz", trust_env=False, timeout=60).raise_for_status()
            times.append(time.perf_counter() - began)
        time.sleep(2)
        pids = list(processes(server.process.pid))
        busy = busy_seconds(pids)
        time.sleep(IDLE_SECONDS)
        return {
            "Seconds until /healthz answers": min(times),
            "Idle MB, shared pages counted once (PSS)": megabytes(pids, "Pss"),
            "Idle MB, shared pages counted in each process (RSS)": megabytes(pids, "Rss"),
            "Idle CPU, % of a core": (busy_seconds(pids) - busy) / IDLE_SECONDS * 100,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with checkout_of(BEFORE) as folder:
        output_of([sys.executable, "-m", "compileall", "-q", "console", "units", "functions"], folder)
        before = measure(folder, options.workers, options.rounds)
    now = measure(CHECKOUT, options.workers, options.rounds)
    for name, figure in now.items():
        print(f"{name:<54}{figure:8.2f} against {before[name]:8.2f}: {figure / before[name]:.2f}")
    print("The target for the first two is at most 0.50.")
    sys.exit(any(now[name] > before[name] / 2 for name in list(now)[:2]))


if __name__ == "__main__":
    main()
