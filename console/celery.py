"""The Celery app. Its tasks live in `units.tasks`."""

import os
import sys
from importlib import import_module

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")

# Celery puts the current folder first on the search path, where a user's `functions` or `yaml` would hide the real one.
# Undo that. What Celery imports in the meantime, `django.conf`, is already loaded above.
_search_path = sys.path.copy()
app = Celery("hedgerow")
sys.path[:] = _search_path

app.config_from_object(settings, namespace="CELERY")
app.autodiscover_tasks()


def load_worker() -> None:
    """Import what a worker would import as it starts, so that forked workers share it."""
    for module in ("apps.worker", "concurrency.solo", "worker.autoscale", "worker.components", "worker.consumer"):
        import_module(f"celery.{module}")
