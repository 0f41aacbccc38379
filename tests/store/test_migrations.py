"""Data stored by an earlier release opens whole after each later migration."""

import pytest
from django.apps import apps
from django.core.management import call_command

from units.demo import load_demo

pytestmark = pytest.mark.postgres


def rows():
    models = apps.get_app_config("units").get_models(include_auto_created=True)
    return {model.__name__: list(model._base_manager.order_by("pk").values()) for model in models}


def test_the_first_schema_migrates_with_its_rows(transactional_db):
    call_command("migrate", "units", "0001", verbosity=0)
    try:
        load_demo()  # Today's code can fill that schema for as long as no migration has added a column.
        before = rows()
    finally:
        call_command("migrate", verbosity=0)
    assert len(before["Revision"]) > 20
    assert rows() == before
