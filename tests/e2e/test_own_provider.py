"""The example PostgreSQL provider, installed as a package, as a target of a real `serve`."""

import subprocess
import sys
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.factories import KUBERNETES
from tests.support.server import CHECKOUT, LiveServer

pytestmark = pytest.mark.slow

T, U, PASSWORD = "spaces/dev/targets/db", "spaces/dev/units/shop", "planted-role-password"
HEAD = "---\napiVersion: postgresql.example/v1\nmetadata: {name: shop}\n"
TEXT = f"{HEAD}kind: Database\nspec: {{name: shop, owner: shop}}\n"
TEXT += f"{HEAD}kind: Role\nspec: {{name: shop, login: true, password: {PASSWORD}}}\n"


@pytest.fixture
def database_url():
    command = [CHECKOUT / ".ci/with-services", "sh", "-c", "echo $HEDGEROW_DATABASE_URL; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as services:
        yield services.stdout.readline().strip()


def test_roles_and_databases_are_applied_adopted_imported_and_destroyed(tmp_path, database_url):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--target"]
    subprocess.run([*install, tmp_path / "site", CHECKOUT / "docs/examples/provider"], check=True)
    with (
        LiveServer(tmp_path, PYTHONPATH=str(tmp_path / "site")) as server,
        psycopg.connect(database_url, autocommit=True) as database,
    ):
        api, shown = server.start().add_user("admin"), []

        def finish(path, body=None):
            run = api.wait(api.ok("POST", path, body))
            shown.extend(api.ok("GET", f"runs/{run['ID']}/{part}") for part in ("results", "discovered"))
            assert run["Status"] == "Succeeded", shown[-2:]
            return (shown[-2]["Results"] or shown[-1]["Results"])[0]

        api.ok("POST", "spaces", {"Slug": "dev"})
        config = {"Host": "127.0.0.1", "Port": urlsplit(database_url).port}
        target = {"Slug": "db", "Provider": "PostgreSQL", "Config": config, "Credentials": {"Username": "hedgerow"}}
        api.ok("POST", "spaces/dev/targets", target)
        assert [each["Version"] for each in api.ok("GET", f"{T}/schemas")["IdentitySchemas"]] == [1, 0]
        api.ok("POST", "spaces/dev/units", {"Slug": "shop", "ToolchainType": KUBERNETES, "Data": TEXT, "Target": "db"})
        finish(f"{U}/apply", {"Plan": api.wait(api.ok("POST", f"{U}/plan"))["ID"]})

        database.execute("ALTER ROLE shop NOLOGIN; CREATE ROLE by_hand")
        finish(f"{U}/refresh")
        api.ok("POST", f"{U}/adopt")
        assert api.send("GET", f"{U}/data").text == TEXT.replace("login: true", "login: false")

        found = finish(f"{T}/discover", {"Config": {"prefix": "by_"}})
        imported = finish(f"{T}/import", {"Results": [found["ID"]]})["Unit"]
        assert finish(f"spaces/dev/units/{imported}/plan")["Outputs"]["Plan"]["Steps"] == []

        assert PASSWORD not in f"{shown}{api.ok('GET', f'{U}/live')}{server.output}"
        finish(f"{U}/destroy", {"AllowDestructive": True})
        assert database.execute("SELECT 1 FROM pg_roles WHERE rolname = 'shop'").fetchall() == []
