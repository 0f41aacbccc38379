"""The pages of a change set of 5,000 units: each must open in under a second."""

import secrets
import sys
from functools import partial

import httpx

from benchmarks.change_sets import COUNT, preview
from benchmarks.service import admin_client, load_fleet, require_approvals, scratch_server, sign_in, wall_seconds

REPEATS = 5
MOST_SECONDS = 1
PAGES = ("", "?page=200", "?show=unviewed", "/items/space-2/service-2500", "/conversation", "/plan")


def main() -> None:
    password, times = secrets.token_hex(16), []
    with scratch_server() as server, admin_client(server.start()) as client:
        load_fleet(client, COUNT)
        require_approvals(client)
        client.post("change-sets", json={"Title": "New image", "Run": preview(client)["ID"]}).raise_for_status()
        server.add_user("reviewer", org="fleet", role="approver", password=password)
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as browser:
            sign_in(browser, server, "reviewer", password)
            for page in PAGES:
                times.append(wall_seconds(partial(read, browser, f"/orgs/fleet/change-sets/1{page}"), REPEATS))
                print(f"change-sets/1{page:32}{times[-1]:6.2f} s", flush=True)
    sys.exit(max(times) >= MOST_SECONDS)


def read(browser: httpx.Client, address: str) -> None:
    assert f"{COUNT} units" in browser.get(address).raise_for_status().text


if __name__ == "__main__":
    main()
