"""The Celery app. Its tasks live in `units.tasks`."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")

app = Celery("hedgerow")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
