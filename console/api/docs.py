"""The OpenAPI document, and a page to browse it that loads nothing from other hosts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe
from drf_spectacular.views import SpectacularJSONAPIView

POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


@require_safe
def docs_page(request: HttpRequest) -> HttpResponse:
    response = render(request, "api/docs.html")
    response["Content-Security-Policy"] = POLICY
    return response


urlpatterns = [
    path("v1/openapi.json", SpectacularJSONAPIView.as_view(throttle_classes=[]), name="openapi"),
    path("docs", docs_page, name="docs"),
]
