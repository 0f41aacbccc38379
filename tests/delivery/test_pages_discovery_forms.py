"""What is typed into the discovery and import forms, against what REST takes."""

import pytest
from django import forms
from django.http import QueryDict

from console.web.delivery.discovery_forms import FiltersField, IdentityForm, YamlMapField


def test_filters_are_read_and_shown_again():
    field = FiltersField(required=False)
    filters = field.clean('kind exclude Job , "a,b"\r\n\r\n metadata.name matches ^web-\\d{1,3}')
    assert filters == [
        {"Type": "kind", "Operator": "exclude", "Values": ["Job", "a,b"]},
        {"Type": "metadata.name", "Operator": "matches", "Values": ["^web-\\d{1,3}"]},
    ]
    assert field.clean(field.prepare_value(filters)) == filters


def test_settings_are_read_and_shown_again():
    field, settings = YamlMapField(required=False), {"region": "no", "filter": [{"name": "a", "values": [1]}]}
    assert field.clean(field.prepare_value(settings)) == settings
    assert field.clean(field.prepare_value({})) == field.clean("# none") == {}


@pytest.mark.parametrize(
    ("field", "typed", "complaint"),
    [
        (FiltersField(), "kind include Job\nkind is Job", "Line 2 needs a path"),
        (FiltersField(), "kind include", "Line 1 needs a path"),
        (FiltersField(), 'kind include "Job', "Line 1: "),
        (FiltersField(), "name contains web,", "Line 1: a value is empty"),
        (FiltersField(), "kind include Job\nname matches (", "Line 2: .*regular expression"),
        (YamlMapField(), "a: 1\nb: c: d", "line 2"),
        (YamlMapField(), "a: 1\n---\nb: 2", "name: value"),
    ],
)
def test_a_fault_is_named(field, typed, complaint):
    with pytest.raises(forms.ValidationError, match=complaint):
        field.clean(typed)


def test_an_identity_gets_the_types_of_its_schema():
    types = {"slug": "string", "port": "int", "size": "float", "open": "bool", "zones": "list(int)", "note": "string"}
    fields = [{"Name": name, "Type": kind, "RequiredForImport": name != "note"} for name, kind in types.items()]
    schema = {"ResourceType": "box", "Version": 2, "Fields": fields}
    typed = "identity-slug=a&identity-port=0&identity-size=5&identity-open=false&identity-zones=1%0D%0A2&slug=unit"
    form = IdentityForm(QueryDict(f"{typed}&include_secrets=on"), schema, None, offer_secrets=False)
    assert form.is_valid(), form.errors
    values = {"slug": "a", "port": 0, "size": 5, "open": False, "zones": [1, 2]}
    identity = {"ResourceType": "box", "Version": 2, "Values": values}
    assert form.import_options() == {"identities": [identity], "slug": "unit", "include_secrets": False}
    assert list(IdentityForm(QueryDict(typed.replace("=0", "=x")), schema, None, offer_secrets=True).errors) == [
        "identity-port"
    ]
