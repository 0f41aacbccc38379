"""The cheap ways to make, store and load rows give what Django's own give."""

import pytest
from django.db import models
from django.utils import timezone

from units.models import AuditEvent, Projection, Revision, RunResult, Unit
from units.models.base import ordered_id
from units.models.bulk import insert_rows, new_row


def state_of(row):
    columns = {name: value for name, value in vars(row).items() if name != "_state"}
    return columns, row._state.adding, row._state.db, row._state.fields_cache


@pytest.mark.parametrize("model", [Revision, RunResult, Projection, AuditEvent])
def test_a_new_row_is_as_the_model_makes_it(model):
    generated = {"id": ordered_id(), "created_at": timezone.now()}
    values = {field.name: generated[field.name] for field in model._meta.fields if field.name in generated}
    for unit in ({"unit": Unit()}, {"unit_id": ordered_id()}):
        assert state_of(new_row(model, **values, **unit)) == state_of(model(**values, **unit))


def test_new_rows_share_no_default_and_take_no_unknown_field():
    first, second = new_row(Revision), new_row(Revision)
    first.details["Functions"] = []
    assert (second.details, first.pk == second.pk) == ({}, False)
    with pytest.raises(TypeError, match="Revision has no field numbre"):
        new_row(Revision, numbre=1)


def test_a_loaded_row_is_as_django_loads_it(world):
    names = ["id", "slug", "labels", "space_id"]
    values = Unit.objects.values_list(*names).get()
    ordered = dict(zip(names, values, strict=True))
    names = [field.attname for field in Unit._meta.concrete_fields if field.attname in names]
    usual = models.Model.from_db.__func__(Unit, "default", names, [ordered[name] for name in names])
    assert state_of(Unit.objects.only("slug", "labels", "space").get()) == state_of(usual)


def test_json_that_is_empty_or_false_is_stored_as_it_is(world):
    values = [[], {}, "", 0, False, [[]], "[]"]
    insert_rows([new_row(AuditEvent, organization=world.org, action="odd", details=each) for each in values])
    stored = AuditEvent.objects.filter(action="odd").order_by("pk").values_list("details", flat=True)
    assert repr(list(stored)) == repr(values)
