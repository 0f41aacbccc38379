"""Every page's route. Each concept's module lists its own."""

from django.urls import URLPattern

app_name = "web"

urlpatterns: list[URLPattern] = []
