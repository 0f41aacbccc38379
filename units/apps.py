"""The Django app's configuration."""

from django.apps import AppConfig
from django.conf import settings

from units.providers.git.remote import allow_local_root


class UnitsConfig(AppConfig):
    name = "units"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        allow_local_root(settings.HEDGEROW_REPOSITORIES)
