"""A run on one unit lists no space, and reaches its own all the same."""

import pytest

from tests.factories import invocation
from units.models import Run
from units.models.run import reaching

pytestmark = pytest.mark.postgres


def test_a_run_on_one_unit_reaches_only_its_space(acme):
    acme.admin.ok("POST", "spaces", {"Slug": "edge"})
    started = acme.admin.ok(
        "POST", "runs", {"Space": "dev", "Unit": "web", "FunctionInvocations": [invocation("get-replicas")]}
    )
    run = Run.objects.get(pk=started["ID"])
    assert not run.listed_spaces.exists()
    assert [each.slug for each in run.reached_spaces] == ["dev"]
    assert not Run.objects.filter(reaching(run.organization.spaces.filter(slug="edge")))
    assert [each["ID"] for each in acme.viewer.ok("GET", "runs")["Results"]] == [started["ID"]]
    assert acme.viewer("POST", f"runs/{run.pk}/cancel").status_code == 403
