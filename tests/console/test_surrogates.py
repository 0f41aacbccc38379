"""Lone surrogates are refused where they come in, and those that are stored already break no reply."""

import pytest
from rest_framework.exceptions import ValidationError

from console.api.core.fields import JsonMap
from console.web.core.addresses import link
from functions.errors import ParseError
from functions.languages.template import parse_template
from functions.text.storable import storable_text
from functions.toolchains.table import parse_config


@pytest.mark.parametrize("half", ["\ud800", r"\ud800", r"\udc00"], ids=ascii)
@pytest.mark.parametrize(
    ("toolchain", "text"),
    [
        ("AppConfig/YAML", 'a: "%s"'),
        ("AppConfig/JSON", '{"%s": 1}'),
        ("AppConfig/TOML", 'a = "%s"'),
        ("AppConfig/Properties", "a=%s"),
        ("OpenTofu/HCL", 'a = "%s"'),
    ],
)
def test_parsers_refuse_them(toolchain, text, half):
    parse_config(toolchain, text % r"\u00e9")
    with pytest.raises(ParseError, match="line 1"):
        parse_config(toolchain, text % half)


def test_expressions_refuse_them():
    with pytest.raises(ParseError, match="column 2: half of a surrogate pair"):
        parse_template("a\ud800")


@pytest.mark.parametrize("value", [{"\ud800": 1}, {"a": [{"b": "\ud800"}]}], ids=["key", "value"])
def test_free_form_json_refuses_them(value):
    with pytest.raises(ValidationError, match="surrogate"):
        JsonMap().run_validation(value)


def test_messages_spell_them_as_escapes():
    assert storable_text("é\0\ud800") == r"é\0\ud800"


def test_stored_ones_still_open(site):
    run, client = site.first_run, site.client("viewer")
    run.results.update(error_messages=["odd \ud800"], success=False)
    [result] = client.get(f"/api/v1/orgs/{site.org.slug}/runs/{run.pk}/results").json()["Results"]
    assert result["ErrorMessages"] == ["odd \ud800"]
    assert r"odd \ud800" in client.get(link(run)).text
