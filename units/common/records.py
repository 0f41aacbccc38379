"""Steps that the services of all named records share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import IntegrityError, transaction

from units.common import clean
from units.common.errors import Conflict


@contextmanager
def unique(message: str) -> Iterator[None]:
    """A transaction in which breaking a unique constraint is a Conflict."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Conflict(message) from error


def naming(slug: str | None, display_name: str | None, labels: Mapping[str, str] | None) -> dict[str, object]:
    """The fields that spaces and units share, checked. Those not given are left out."""
    values: dict[str, object] = {}
    if slug is not None:
        values["slug"] = clean.slug(slug)
    if display_name is not None:
        values["display_name"] = clean.line(display_name, "DisplayName")
    if labels is not None:
        values["labels"] = clean.labels(labels)
    return values
