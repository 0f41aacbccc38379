"""The services as hosting providers offer them: PostgreSQL behind PgBouncer, and Redis behind TLS."""

import json
import subprocess

import httpx
import psycopg
import pytest

from tests.factories import KUBERNETES, MANIFEST, invocation
from tests.support.server import LiveServer, scratch_database
from tests.support.services import Postgres, Redis, pgbouncer

pytestmark = pytest.mark.faults

EVERY_BROKER_CLIENT = """
import json
from console.celery import app
from console.runtime.broker import broker_fault
from units.models import Batch
from units.queue.batches import announce, count_messages

def fault(client):
    try:
        client()
    except Exception as error:
        return str(error)
    return ""

announce([Batch(pk=1, queue="probe")])
sweeper = fault(lambda: count_messages("probe"))
worker = fault(lambda: app.connection_for_read().ensure_connection(max_retries=0))
print(json.dumps([broker_fault(retries=0), sweeper, worker]))
"""

AS_A_WORKER = """
import json, tracemalloc
from django.db import connection, transaction
from django.db.models.functions import Repeat
from console.runtime.database import limit_idle_transactions
from units.models import Projection

def idle_limit():
    with connection.cursor() as cursor:
        cursor.execute("SHOW idle_in_transaction_session_timeout")
        return cursor.fetchone()[0]

limit_idle_transactions()
limits = [transaction.atomic(idle_limit)() for _ in range(2)]
tracemalloc.start()
read = 0
for text in Projection.objects.values_list(Repeat("resources", 5000), flat=True).iterator(2):
    read += len(text)
    assert not connection.in_atomic_block
print(json.dumps([limits, read, tracemalloc.get_traced_memory()[1]]))
"""


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """The file of a certificate for `localhost` that is its own authority. Its key lies beside it."""
    certificate = tmp_path_factory.mktemp("tls") / "redis.crt"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    files = ["-keyout", certificate.with_suffix(".key"), "-out", certificate]
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=DNS:localhost", *files], check=True, capture_output=True
    )
    return certificate


@pytest.fixture(scope="module")
def redis(authority):
    with Redis(tls=(authority, authority.with_suffix(".key"))) as running:
        yield running


def printed(server, script):
    done = server.manage("shell", "--no-imports", "--command", script)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("address", "refusal"),
    [
        ("localhost:{port}/0", "certificate verify failed"),
        ("127.0.0.1:{port}/0?ssl_ca_certs={authority}", "mismatch"),
        ("localhost:{port}/0?ssl_cert_reqs=none", ""),
    ],
)
def test_every_broker_client_verifies_the_certificate_unless_told_not_to(tmp_path, redis, authority, address, refusal):
    url = "rediss://" + address.format(port=redis.tls_port, authority=authority)
    faults = printed(LiveServer(tmp_path, HEDGEROW_BROKER_URL=url), EVERY_BROKER_CLIENT)
    assert all(refusal in fault if refusal else not fault for fault in faults), faults
    assert redis.send("DEL", "probe") == (not refusal)


def test_the_product_works_through_both(tmp_path, redis, authority):
    with Postgres() as postgres, pgbouncer(postgres) as pooled, LiveServer(tmp_path) as server:
        server.env["HEDGEROW_DATABASE_URL"] = pooled
        server.env["HEDGEROW_BROKER_URL"] = f"rediss://localhost:{redis.tls_port}/1?ssl_ca_certs={authority}"
        api = server.start().add_user("alice")
        assert httpx.get(f"{server.url}/readyz", trust_env=False).status_code == 200

        api.ok("POST", "spaces", {"Slug": "dev"})
        units = [{"Slug": f"web{n}", "ToolchainType": KUBERNETES, "Data": MANIFEST} for n in range(40)]
        api.ok("POST", "spaces/dev/units", units)
        run = api.run(invocation("set-replicas", 7), WhereData="spec.replicas = 2")
        assert (run["Status"], run["Changed"]) == ("Succeeded", 40)
        for query in ({"where_data": "spec.replicas = 7"}, {"where": "Slug ~ '^web'"}, {"where": "Text ~ 'zone'"}):
            assert len(api.ok("GET", "units", params=query)["Results"]) == 40
        assert api.send("GET", "fleet/export").text.count("shop/web:1.4") == 40
        assert api.ok("GET", "spaces/dev/units/web0/blame")

        limits, read, peak = printed(server, AS_A_WORKER)
        assert limits == ["30s", "30s"]
        assert peak < read / 4

        assert server.manage("backup", "all.backup").returncode == 0
        with scratch_database(postgres.url) as empty:
            server.env["HEDGEROW_DATABASE_URL"] = empty.replace(f":{postgres.port}/", f":{httpx.URL(pooled).port}/")
            restored = server.manage("restore", "all.backup")
            assert restored.returncode == 0, restored.stderr
            assert revisions_in(empty) == revisions_in(postgres.url)
        assert "Traceback" not in server.output


def revisions_in(url):
    with psycopg.connect(url) as direct:
        return direct.execute("SELECT * FROM units_revision ORDER BY id").fetchall()
