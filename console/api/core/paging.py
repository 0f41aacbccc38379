"""Paging by cursor: each page continues after the last row of the one before, so rows added meanwhile shift nothing."""

from collections.abc import Callable
from typing import Any

from django.core import signing
from django.db.models import Q, QuerySet
from rest_framework import serializers
from rest_framework.fields import get_attribute
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from console.api.core.fields import Shape, Text
from console.api.core.problems import Problem


class PageQuery(Shape):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100, help_text="Rows per page.")
    cursor = Text(required=False, help_text="Taken from the `Next` of the page before.")


def page(
    request: Request,
    query: dict[str, Any],
    rows: QuerySet[Any, Any],
    shape: type[Shape],
    *order: str,
    prepare: Callable[[list[Any]], object] | None = None,
    first: Callable[[Any, int], QuerySet[Any]] | None = None,
) -> Response:
    """Reply with one page of rows. `order` is as in `order_by` and must tell any two rows apart.

    `prepare` gets the page's rows before they are shown. `first` applies a test that the database cannot: given the
    ordered rows and a count, it narrows them to the first so many that pass.
    """
    # Signed for this list alone, so whatever a cursor holds is fit to compare with these columns.
    signer = signing.Signer(salt=f"cursor {request.path} {order}")
    rows = rows.order_by(*order)
    if query.get("cursor"):
        try:
            rows = rows.filter(_after(order, signer.unsign_object(query["cursor"])))
        except signing.BadSignature:
            raise Problem.at("cursor", "Not a cursor of this list. Follow the link in Next.") from None
    if first:
        rows = first(rows, query["limit"] + 1)
    found = list(rows[: query["limit"] + 1])
    following = None
    if len(found) > query["limit"]:
        found.pop()
        last = [str(get_attribute(found[-1], column.lstrip("-").split("__"))) for column in order]
        following = replace_query_param(request.build_absolute_uri(), "cursor", signer.sign_object(last))
    if prepare:
        prepare(found)
    return Response({"Results": shape(found, many=True).data, "Next": following})


def whole_list(results: Any, status: int = 200) -> Response:
    """A list that is never paged, in the shape of those that are."""
    return Response({"Results": results, "Next": None}, status)


def _after(order: tuple[str, ...], values: list[str]) -> Q:
    later, tied = Q(), Q()
    for column, value in zip(order, values, strict=True):
        name = column.lstrip("-")
        later |= tied & Q(**{f"{name}__{'lt' if column.startswith('-') else 'gt'}": value})
        tied &= Q(**{name: value})
    return later
