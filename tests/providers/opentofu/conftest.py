"""A unit on an OpenTofu target."""

import pytest

from tests.support.aws import moto  # noqa: F401
from tests.support.opentofu import Deployment, opentofu, provider_mirror  # noqa: F401


@pytest.fixture
def unit(opentofu):  # noqa: F811
    return Deployment(opentofu.config)
