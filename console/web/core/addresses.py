"""The address of each record's pages, and reading the parts of addresses that users send."""

from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from units.models import ChangeSet, Item, Organization, Release, Revision, Run, Source, Space, Unit

Linkable = Organization | Space | Unit | Revision | Release | Run | ChangeSet | Item | Source


def link(record: Linkable, page: str = "", *more: object) -> str:
    """The record's own page, or another of its pages: `link(unit, "history")` is the route named unit-history."""
    name = "-".join(filter(None, [type(record).__name__.lower(), page]))
    return reverse(f"web:{name}", args=[*_keys(record), *more])


def own_address(address: str) -> str:
    """The address if it is a path on this console, and else nothing."""
    is_ours = address.startswith("/") and address.isprintable() and url_has_allowed_host_and_scheme(address, None)
    return address if is_ours else ""


def small_number(text: str) -> int | None:
    """The number in an address or a form, if it is one that any integer column can hold."""
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _keys(record: Linkable) -> list[object]:
    match record:
        case Organization():
            return [record.slug]
        case Space():
            return [*_keys(record.organization), record.slug]
        case Unit() | Source():
            return [*_keys(record.space), record.slug]
        case Revision():
            return [*_keys(record.unit), record.number]
        case Release():
            return [*_keys(record.space), record.number]
        case ChangeSet():
            return [*_keys(record.organization), record.number]
        case Item():
            return [*_keys(record.change_set), record.space.slug, record.slug]
        case Run():
            return [*_keys(record.organization), record.pk]
