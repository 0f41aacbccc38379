"""Every list page and list route at 1,000 units and at 10,000: none may take more than twice as long."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from benchmarks.service import load_fleet, require_approvals, scratch_server, sign_in, wall_seconds

SMALL, LARGE = 1000, 10_000
MOST_GROWTH = 2
REPEATS = 7
PASSWORD = secrets.token_hex(16)
SPACE = "spaces/space-0"
UNIT = f"{SPACE}/units/service-1"
SHARED = (
    *("spaces", "runs", "runs?status=Failed", "audit", "members", "triggers", "reviews", "fleet"),
    *(f"{SPACE}/triggers", f"{SPACE}/targets", f"{UNIT}/revisions"),
)
SELECTIONS = (
    "",
    "?sort=-name",
    "?sort=-updated",
    "?sort=created",
    "?where=Slug ILIKE 'service-%25'",
    "?where=Slug = 'service-7'",
    "?where=Labels.tier = 'none'",
)
PAGES = (
    *SHARED,
    *("", "saved", "palette?q=service-12", "search?page=10", "runs/{run}", SPACE, f"{SPACE}/runs", f"{UNIT}/runs"),
    *(f"search{query}" for query in SELECTIONS),
)
ROUTES = (
    *SHARED,
    *("summary", "filters", "invocation-lists", "runs/{run}/results", "runs/{run}/groups", "units?deleted=true"),
    *(f"{SPACE}/units", f"{SPACE}/roles", f"{UNIT}/clones", f"{UNIT}/links"),
    *(f"units{query}" for query in SELECTIONS),
)

# These look for what few units have when all is well, so they are also timed before any unit waits for a review.
WHEN_CALM = ("page /", "page /reviews", "REST /summary", "REST /reviews")


class Site(NamedTuple):
    client: httpx.Client
    urls: dict[str, str]

    def seconds(self, name: str) -> float:
        return wall_seconds(lambda: self.client.get(self.urls[name]).raise_for_status(), 1)


@contextmanager
def site_of(count: int) -> Iterator[Site]:
    """Each unit has a result in one run. The client has a token and a session."""
    with scratch_server() as server:
        api = server.start().add_user("admin", org="fleet")
        token = server.add_user("reviewer", org="fleet", password=PASSWORD).token
        base = f"{server.url}/api/v1/orgs/fleet/"
        headers = {"Authorization": f"Bearer {api.token}"}
        with httpx.Client(base_url=base, headers=headers, timeout=120, trust_env=False) as client:
            load_fleet(client, count)
            run = api.run({"FunctionName": "set-replicas", "Arguments": [{"Value": 9}]}, DryRun=True)["ID"]
            # Someone other than the author, so that every unit is theirs to review.
            client.headers["Authorization"] = f"Bearer {token}"
            sign_in(client, server, "reviewer", PASSWORD)
            urls = {f"page /{path}": f"{server.url}/orgs/fleet/{path}".removesuffix("/") for path in PAGES}
            urls |= {f"REST /{path}": base + path for path in ROUTES}
            yield Site(client, {name: url.format(run=run) for name, url in urls.items()})


def growth(small: Site, large: Site, name: str, remark: str = "") -> float:
    # In turns, so that a busy moment slows both alike.
    before, after = map(min, zip(*[(small.seconds(name), large.seconds(name)) for _ in range(REPEATS)], strict=True))
    print(f"{name + remark:58}{before * 1000:5.0f} ms{after * 1000:8.0f} ms{after / before:6.2f}x", flush=True)
    return after / before


def main() -> None:
    with site_of(SMALL) as small, site_of(LARGE) as large:
        print(f"{'':58}{SMALL:>8,}{LARGE:>11,}")
        misses = [name for name in WHEN_CALM if growth(small, large, name, ", when calm") > MOST_GROWTH]
        require_approvals(small.client)
        require_approvals(large.client)
        misses += [name for name in small.urls if growth(small, large, name) > MOST_GROWTH]
    if misses:
        sys.exit(f"More than {MOST_GROWTH} times as slow: {', '.join(misses)}")


if __name__ == "__main__":
    main()
