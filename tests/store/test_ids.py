"""IDs, which SQLite stores as bytes."""

from uuid import UUID, uuid4

import pytest
from django.apps import apps
from django.db import models

from tests.factories import make_org, make_space, make_unit, make_user
from units.models import Unit
from units.models.base import IdField
from units.models.sql import AmongIds, IdText

pytestmark = pytest.mark.postgres


def test_no_model_has_a_plain_uuid_field():
    """On SQLite it would equal no other ID."""
    fields = [field for model in apps.get_models() for field in model._meta.concrete_fields]
    assert {type(field) for field in fields if isinstance(field, models.UUIDField)} == {IdField}


def test_ids_are_found_whatever_their_bytes_and_spelling(db):
    org = make_org()
    admin = make_user("admin", org, "admin")
    space = make_space(admin, org)
    odd = [UUID(int=0), UUID(int=2**128 - 1), UUID(bytes=b"1234567890123456"), UUID(bytes=b'a\0"\\' * 4)]
    Unit.objects.bulk_create(Unit(pk=pk, space=space, slug=pk.hex) for pk in odd)
    other = make_unit(admin, space)
    keys = Unit.objects.values_list("pk", flat=True)

    assert set(keys.among([*odd, uuid4()])) == set(odd)
    assert set(keys.among(Unit.objects.values_list(IdText("pk"), flat=True))) == {*odd, other.pk}
    assert set(keys.among([str(other.pk)])) == set(keys.exclude(AmongIds("pk", odd))) == {other.pk}
    assert not keys.among([])
    assert keys.exclude(AmongIds("pk", [])).count() == 5
    assert list(keys.order_by("pk")) == sorted([*odd, other.pk])
