"""A run's shortcuts spare work and change no result."""

from unittest import mock

import pytest

from functions.toolchains.stored import stored_config
from tests.factories import MANIFEST, drain, invocation, make_org, make_space, make_unit, make_user
from units.runs.services.runs import start_function_run


@pytest.fixture
def fleet(db):
    """The same text in two spaces, and a unit with another container."""
    organization = make_org()
    admin = make_user("admin", organization, "admin")
    dev, prod = (make_space(admin, organization, slug) for slug in ("dev", "prod"))
    units = [make_unit(admin, dev), make_unit(admin, prod), make_unit(admin, dev, "db", MANIFEST.replace("web", "db"))]

    def run(*invocations):
        start_function_run(actor=admin, organization=organization, invocations=invocations)
        with mock.patch("units.runs.jobs.functions.stored_config", wraps=stored_config) as parse:
            drain()
        return parse.call_count, [unit.revisions.latest("number").text for unit in units]

    return run


def test_equal_texts_are_read_once_and_ruled_out_ones_never(fleet):
    parses, texts = fleet(invocation("set-image-reference", "web", ":2"))
    assert (parses, [":2" in text for text in texts]) == (1, [True, True, False])


def test_one_function_that_may_apply_anywhere_rules_nothing_out(fleet):
    _, texts = fleet(invocation("set-image-reference", "web", ":2"), invocation("set-image-reference", "*", ":3"))
    assert all(":3" in text for text in texts)


@pytest.mark.parametrize(
    "step",
    [
        invocation("set-cel", '{"metadata": {"namespace": functionContext.SpaceSlug}}'),
        {"FunctionName": "set-namespace", "Arguments": [{"Value": "{{.SpaceSlug}}", "Evaluator": "template"}]},
    ],
)
def test_an_outcome_that_read_the_context_is_not_used_again(fleet, step):
    _, (dev, prod, _) = fleet(step)
    assert ("namespace: dev" in dev, "namespace: prod" in prod) == (True, True)
