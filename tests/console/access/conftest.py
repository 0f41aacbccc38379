"""The callers of the REST tests."""

from tests.console.api.conftest import acme  # noqa: F401
