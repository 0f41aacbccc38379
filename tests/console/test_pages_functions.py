"""The function reference, as pages and in the manual."""

import io
from pathlib import Path

from django.core.management import call_command

from console.web.functions.samples import SAMPLES
from functions import catalog
from functions.toolchains.table import TOOLCHAINS, parse_config


def test_the_manual_has_the_current_reference():
    call_command("function_reference", stdout=(current := io.StringIO()))
    page = Path(__file__).resolve().parents[2] / "docs/reference/function-reference.md"
    assert page.read_text(encoding="utf-8") == current.getvalue(), "Run `make docs`."


def test_every_toolchain_has_a_sample():
    assert all(parse_config(name, SAMPLES[name]).resources for name in TOOLCHAINS)


def test_every_function_has_a_page(site):
    client = site.client("viewer")
    assert {client.get(f"/functions/{name}").status_code for name in catalog.FUNCTIONS} == {200}
    assert client.get("/functions/nothing").status_code == 404


def test_filters_combine(site):
    def names(**query):
        return {each["FunctionName"] for each in site.client("viewer").get("/functions", query).context["found"]}

    assert {"get-replicas", "set-replicas"} <= names(q="REPLICAS") < names()
    assert names(q="replicas", kind="Read") & {"get-replicas", "set-replicas"} == {"get-replicas"}
    assert "set-replicas" not in names(q="replicas", toolchain="AppConfig/TOML")
